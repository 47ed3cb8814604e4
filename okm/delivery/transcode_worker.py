"""A process that makes forms. A decoder that hangs or crashes on a damaged file takes only this with it.

It reads a job a line, and answers each with a line: null, or the cause of its failure.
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
from okm.delivery.transcode_job import Job, framed
from okm.media import pictures
from okm.media.probe import WAIT_SECONDS, cause_of

# Requests come first.
_NICENESS = 5


def make(job: Job) -> None:
    """In the current folder."""
    source, output, kbps = Path(job.source), Path(job.name), job.kbps or 0
    box, most_bytes = (job.width, job.height), int(kbps * 1_000 / 8 * WAIT_SECONDS)
    if job.way == "card":
        output.write_bytes(_cut(job.text, most_bytes))
    elif job.way == "untag":
        output.write_bytes(pictures.untagged(source, job.format))
    elif job.way == "unlocate":
        copy_without_geotags(source, output)
    elif job.way == "shrink":
        size = framed(*pictures.upright_size(source), *box)
        output.write_bytes(pictures.as_jpeg(pictures.upright(source, max(size)), size, most_bytes))
    else:
        from okm.media import moving

        if job.way == "still":
            image = moving.still(source)
            output.write_bytes(pictures.as_jpeg(image, framed(*image.size, *box), most_bytes))
        elif job.way == "sound":
            moving.sound(source, output, kbps)
        elif job.way == "repack":
            moving.repack(source, output)
        else:
            found = moving.measured(source)
            size = framed(found.width or 1, found.height or 1, *box, even=True)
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
        # Whoever wanted the work has gone, however it ended.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    # Ahead of the first job. One that needs what cannot be imported will say so.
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
