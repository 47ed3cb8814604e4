"""Probes and transcodes video and audio with PyAV. None of the source's tags is copied to the output."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, cast

import av
from av.container import InputContainer, OutputContainer
from PIL import Image

from okm.media.hls import SEGMENT_SECONDS, declare_target_duration
from okm.media.measurements import Probe

# A playlist or a concat script under a video's name would have FFmpeg open other files, or the network.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,ogg,flv,asf,mp3,aac,flac,wav,aiff"
# ISO/IEC 13818-1: packets of 188 bytes, of which each frame's last is padded; and the tables that start a segment.
_PAYLOAD_SHARE, _KBPS_A_FRAME, _TABLES_KBPS = 0.88, 1.3, 5
# A stream that ends this much sooner than its header says has been cut short.
_SHORT_SECONDS = 5
# An index with a longer gap between key frames is taken to be incomplete.
_PLAUSIBLE_KEYFRAME_SECONDS = 30
# ITU-T H.273: PQ and HLG.
_HDR_TRANSFERS = (16, 18)
# PyAV 18 fails on a tag that is not UTF-8, unless told otherwise. PyAV 19 reads it, and refuses the option.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}


def _opened(file: Path) -> InputContainer:
    source: InputContainer = av.open(str(file), "r", container_options={"format_whitelist": _CONTAINERS}, **_ANY_TAGS)
    return source


def _video_stream(source: InputContainer) -> av.VideoStream | None:
    """The video stream, if there is one. FFmpeg lists cover art as a video stream too, and that is skipped."""
    cover = av.stream.Disposition.attached_pic
    return next((stream for stream in source.streams.video if not stream.disposition & cover), None)


def _video(source: InputContainer) -> av.VideoStream:
    if (stream := _video_stream(source)) is None:
        raise ValueError("it has no video")
    return stream


def _main_audio(source: InputContainer) -> list[av.AudioStream]:
    """The audio track that a player would start with, as a list that is empty if there is none."""
    return sorted(source.streams.audio, key=lambda stream: not stream.disposition & av.stream.Disposition.default)[:1]


def _seconds(source: InputContainer) -> float:
    return (source.duration or 0) / av.time_base


def _turns(frame: av.VideoFrame) -> int:
    """The number of anticlockwise quarter turns that make the frame upright."""
    return round(frame.rotation / 90) % 4


def _extras(source: InputContainer) -> tuple[str, ...]:
    video = _video_stream(source)
    held = {
        "subtitles": bool(source.streams.subtitles),
        "further sound tracks": len(source.streams.audio) > 1,
        "HDR": video is not None and video.codec_context.color_trc in _HDR_TRANSFERS,
    }
    return tuple(name for name, is_held in held.items() if is_held)


def measured(file: Path) -> Probe:
    size = file.stat().st_size
    with _opened(file) as source:
        seconds, sounds = _seconds(source), source.streams.audio
        kbps = size * 8 / 1_000 / seconds if seconds else None
        found = Probe(size, kbps, seconds=seconds or None, extras=_extras(source))
        if (video := _video_stream(source)) is None:
            if not sounds:
                raise ValueError("it has neither video nor sound")
            return found
        first = next(source.decode(video))
        width, height = round(first.width * (video.sample_aspect_ratio or 1)), first.height
        # MPEG-TS has no place for a rotation, and AVI keeps no times of presentation.
        plain = video.codec.canonical_name == "h264" and first.format.name == "yuv420p" and not _turns(first)
        plain &= source.format.name != "avi" and all(
            sound.codec.canonical_name in ("aac", "mp3") for sound in sounds[:1]
        )
        # Repacked, it would lose something where nothing has to go.
        plain &= not found.extras
        width, height = (height, width) if _turns(first) % 2 else (width, height)
        fps = float(video.average_rate or video.guessed_rate or 0) or None
        return found._replace(width=width, height=height, fps=fps, has_sound=bool(sounds), fits_hls=plain)


def still(file: Path) -> Image.Image:
    """A frame to show for a video: the key frame before a tenth of the way in, since films open on black."""
    with _opened(file) as source:
        video = _video(source)
        source.seek((source.start_time or 0) + (source.duration or 0) // 10)
        if (frame := next(source.decode(video), None)) is None:
            source.seek(0)
            frame = next(source.decode(video))
        plane = frame.reformat(round(frame.width * (video.sample_aspect_ratio or 1)), format="rgb24").planes[0]
        image = Image.frombytes("RGB", (plane.width, plane.height), bytes(plane), "raw", "RGB", plane.line_size)
        return image.rotate(90 * _turns(frame), expand=True)


def _packets(source: InputContainer, *streams: av.stream.Stream) -> "Iterator[av.Packet[Any]]":
    """Yield the streams' packets. It fails if the file ends well before its stated length, which FFmpeg ignores."""
    reached = 0.0
    for packet in source.demux():
        if packet.pts is not None and packet.time_base:
            reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream in streams:
            yield packet
    if reached + _SHORT_SECONDS < 0.9 * _seconds(source):
        raise ValueError(f"it ends after {reached:.0f} of its {_seconds(source):.0f} seconds")


def _hls(playlist: Path) -> OutputContainer:
    """Open an HLS output. Its playlist is of type EVENT, so it can be played while it grows.

    The segments go in the current folder, since the muxer would take a % in a folder's name for a pattern.
    """
    options = {
        "hls_time": str(SEGMENT_SECONDS),
        "hls_playlist_type": "event",
        "hls_flags": "temp_file+independent_segments",
        "hls_segment_filename": "%05d.ts",
        # Frames of sound may then share a packet, so that fewer are padded.
        "max_delay": "700000",
    }
    return av.open(str(playlist), "w", format="hls", container_options=options)


def _keyframe_seconds(file: Path) -> float:
    """The longest time from a key frame to the next, or to the end. The whole file is read only if it has no index."""
    with _opened(file) as source:
        video = _video(source)
        start, tick = (source.start_time or 0) / av.time_base, float(video.time_base or 0)

        def longest_gap(keyframes: list[int], end: float) -> float:
            times = sorted([start, *(keyframe * tick for keyframe in keyframes), end])
            return max(later - earlier for earlier, later in pairwise(times))

        if _seconds(source) and source.format.name.startswith(("mov", "matroska")):
            source.seek(0)  # Matroska's index is read at the first seek
            indexed = [entry.timestamp for entry in video.index_entries if entry.is_keyframe]
            if (gap := longest_gap(indexed, start + _seconds(source))) <= _PLAUSIBLE_KEYFRAME_SECONDS:
                return gap
        keyframes, end = [], 0
        for packet in source.demux(video):
            if packet.pts is not None:
                end = max(end, packet.pts + (packet.duration or 0))
                if packet.is_keyframe:
                    keyframes.append(packet.pts)
        return longest_gap(keyframes, end * tick)


def repack(file: Path, playlist: Path) -> None:
    """Write the same streams as HLS, without decoding them."""
    declare_target_duration(playlist, _keyframe_seconds(file))
    with _opened(file) as source, _hls(playlist) as target:
        streams = [_video(source), *_main_audio(source)]
        copies = {stream.index: target.add_stream_from_template(stream) for stream in streams}
        for packet in _packets(source, *streams):
            if packet.size:
                packet.stream = copies[packet.stream.index]
                target.mux(packet)


class _AudioEncoder:
    def __init__(self, target: OutputContainer, source: av.AudioStream, kbps: float) -> None:
        rate = 8_000 if kbps < 16 else 16_000 if kbps < 32 else 24_000 if kbps < 64 else 44_100
        layout = "stereo" if kbps >= 64 and source.channels > 1 else "mono"
        self._target, self._stream = target, target.add_stream("aac", rate, layout=layout)
        self._stream.bit_rate = int(kbps * 1_000)

    def add(self, frame: av.AudioFrame | None) -> None:
        self._target.mux(self._stream.encode(frame))


def sound(file: Path, output: Path, kbps: float) -> None:
    """AAC in MP4, with its index first, so that it plays while it loads."""
    with (
        _opened(file) as source,
        av.open(str(output), "w", "ipod", container_options={"movflags": "faststart"}) as target,
    ):
        if not source.streams.audio:
            raise ValueError("it has no sound")
        encoder = _AudioEncoder(target, _main_audio(source)[0], kbps * 0.8)
        for packet in _packets(source, _main_audio(source)[0]):
            for frame in packet.decode():
                encoder.add(cast(av.AudioFrame, frame))
        encoder.add(None)


def transcode(file: Path, playlist: Path, kbps: float, size: tuple[int, int], fps: float) -> None:
    """H.264 and AAC as HLS. `kbps` bounds all of it, with the container."""
    with _opened(file) as source, _hls(playlist) as target:
        video, sounds = _video(source), _main_audio(source)
        video.thread_type = "AUTO"
        sound_kbps = min(128.0, max(10.0, kbps / 6)) if sounds else 0
        most = max(4, int(kbps * _PAYLOAD_SHARE - sound_kbps - fps * _KBPS_A_FRAME - _TABLES_KBPS))
        rate, keys = Fraction(fps).limit_denominator(1_001), max(1, round(fps * SEGMENT_SECONDS))
        declare_target_duration(playlist, keys / fps)
        # A buffer of half a second keeps every segment near the ceiling, and the first ones too.
        limits = f"vbv-maxrate={most}:vbv-bufsize={max(most // 2, 4)}:keyint={keys}:scenecut=0:rc-lookahead=5"
        picture = target.add_stream("libx264", rate, {"preset": "veryfast", "crf": "23", "x264-params": limits})
        picture.width, picture.height, picture.pix_fmt = *size, "yuv420p"
        encoder = _AudioEncoder(target, sounds[0], sound_kbps) if sounds else None
        graph = None

        def show(frame: av.VideoFrame | None) -> None:
            assert graph
            graph.vpush(frame)
            while True:
                try:
                    shown = graph.vpull()
                except (av.BlockingIOError, av.EOFError):
                    return
                shown.pict_type = av.video.frame.PictureType.NONE
                target.mux(picture.encode(shown))

        for packet in _packets(source, video, *sounds):
            for frame in packet.decode():
                if isinstance(frame, av.VideoFrame):
                    graph = graph or _filters(video, _turns(frame), size, rate)
                    show(frame)
                elif encoder and isinstance(frame, av.AudioFrame):
                    encoder.add(frame)
        if graph is None:
            raise ValueError("none of its frames can be decoded")
        show(None)
        target.mux(picture.encode(None))
        if encoder:
            encoder.add(None)


def _filters(video: av.VideoStream, turns: int, size: tuple[int, int], rate: Fraction) -> av.filter.Graph:
    width, height = size[::-1] if turns % 2 else size
    steps = [("fps", str(rate)), ("scale", f"{width}:{height}"), *[("transpose", "cclock")] * turns]
    graph = av.filter.Graph()
    nodes = [graph.add(*step) for step in (*steps, ("setsar", "1"), ("format", "yuv420p"))]
    graph.link_nodes(graph.add_buffer(template=video), *nodes, graph.add("buffersink")).configure()
    return graph
