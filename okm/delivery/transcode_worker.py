"""The transcoding process. A decoder that hangs or crashes on a damaged file ends only this process.

It reads one job a line as JSON, and answers each with a line: null, or the cause of the failure.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue

from okm.delivery.geotags import copy_without_geotags
from okm.delivery.transcode_job import Job, fitted_size
from okm.media import pictures
from okm.media.probe import WAIT_SECONDS, cause_of

# Transcoding runs at a lower priority than requests.
_NICENESS = 5


def make(job: Job) -> None:
    """Write the job's output to the current folder."""
    source, output, kbps = Path(job.source), Path(job.name), job.kbps or 0
    box, most_bytes = (job.width, job.height), int(kbps * 1_000 / 8 * WAIT_SECONDS)
    if job.operation == "card":
        output.write_bytes(_cut(job.text, most_bytes))
    elif job.operation == "untag":
        output.write_bytes(pictures.untagged(source, job.format))
    elif job.operation == "unlocate":
        copy_without_geotags(source, output)
    elif job.operation == "shrink":
        size = fitted_size(*pictures.upright_size(source), *box)
        output.write_bytes(pictures.as_jpeg(pictures.upright(source, max(size)), size, most_bytes))
    else:
        from okm.media import moving

        if job.operation == "still":
            image = moving.still(source)
            output.write_bytes(pictures.as_jpeg(image, fitted_size(*image.size, *box), most_bytes))
        elif job.operation == "sound":
            moving.sound(source, output, kbps)
        elif job.operation == "repack":
            moving.repack(source, output)
        else:
            found = moving.measured(source)
            size = fitted_size(found.width or 1, found.height or 1, *box, even=True)
            moving.transcode(source, output, kbps, size, min(filter(None, (job.fps, found.fps)), default=25))


def _cut(text: str, most_bytes: int) -> bytes:
    whole, mark = text.encode(), "…\n".encode()
    return (
        whole if len(whole) <= most_bytes else whole[: most_bytes - len(mark)].decode(errors="ignore").encode() + mark
    )


def main() -> None:
    lines: SimpleQueue[str] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            lines.put(line)
        # Standard input has closed, so the parent process has ended.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    # Import the codecs before the first job. If they are missing, a job that needs them reports it.
    with suppress(ImportError):
        pictures.readable_formats()
        import_module("okm.media.moving")
    while True:
        fields, folder = json.loads(lines.get())
        job, cause = Job(*fields), None
        if job.is_long and hasattr(os, "nice"):
            os.nice(max(0, _NICENESS - os.nice(0)))
        try:
            os.chdir(folder)
            make(job)
        except Exception as error:
            cause = cause_of(error)
        print(json.dumps(cause), flush=True)


if __name__ == "__main__":
    main()
