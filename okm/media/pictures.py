"""Prepares images for delivery: upright, scaled, and without tags that could tell where they were taken."""

import io
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from PIL import ExifTags, Image, ImageFile, ImageOps

# Phones take photos of 200 million.
MAX_PIXELS = 250_000_000

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "AVIF", "HEIF")
_ORIENTATION = ExifTags.Base.Orientation
_SIDEWAYS = (5, 6, 7, 8)
_QUALITIES = (85, 75, 60, 45, 30, 20, 10, 5, 1)
# What describes the pixels themselves, of all that Pillow keeps in `info` and may write out again.
_KEPT = ("icc_profile", "transparency", "duration", "loop", "background")

# ITU-T T.81 B.1: within a scan, FF is followed only by 00, a restart marker or more FF.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_END, _COMMENT, _APPLICATION = 0xD9, 0xFE, range(0xE0, 0xF0)
_ON_COLOUR = (b"ICC_PROFILE\0", b"Adobe")


@cache
def readable_formats() -> tuple[str, ...]:
    if find_spec("pi_heif"):
        from pi_heif import register_heif_opener

        register_heif_opener()
    # Pillow refuses twice this number, and has no setting for one file.
    Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2)
    Image.init()
    return tuple(format for format in _FORMATS if format in Image.OPEN)


def _opened(file: Path) -> ImageFile.ImageFile:
    return Image.open(file, formats=readable_formats())


def turned_size(image: Image.Image, orientation: object) -> tuple[int, int]:
    # Pillow has turned the size of a TIFF already.
    return (image.height, image.width) if orientation in _SIDEWAYS and image.format != "TIFF" else image.size


def upright_size(file: Path) -> tuple[int, int]:
    with _opened(file) as image:
        return turned_size(image, image.getexif().get(_ORIENTATION))


def upright(file: Path, side: int) -> Image.Image:
    """Decode an image and turn it upright. A JPEG is decoded only as large as a square of this side needs."""
    with _opened(file) as image:
        image.draft(None, (side, side))
        return ImageOps.exif_transpose(image)


def as_jpeg(image: Image.Image, size: tuple[int, int], most_bytes: int) -> bytes:
    """Scale an image, and encode it at the best quality that fits in `most_bytes`."""
    profile = image.info.get("icc_profile", b"") if image.mode in ("RGB", "RGBA") else b""
    profile = profile if len(profile) < most_bytes / 10 else b""
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256).convert("L")
    scaled = image.convert("RGBA" if image.has_transparency_data else "RGB").resize(size, reducing_gap=3)
    flat = Image.new("RGB", size, "white")
    flat.paste(scaled, mask=scaled if scaled.mode == "RGBA" else None)
    for quality in _QUALITIES:
        content = io.BytesIO()
        flat.save(content, "JPEG", quality=quality, optimize=True, icc_profile=profile)
        if content.tell() <= most_bytes:
            return content.getvalue()
    raise ValueError(f"at {size[0]}x{size[1]} it does not fit in {most_bytes:,} bytes")


def untagged(file: Path, format: str) -> bytes:
    """The image at its own size, without its tags. A JPEG keeps its pixels and its orientation tag."""
    with _opened(file) as image:
        orientation = image.getexif().get(_ORIENTATION, 1)
        if image.format in ("JPEG", "MPO") and format == "image/jpeg":
            return _untagged_jpeg(file.read_bytes(), orientation if orientation in range(1, 9) else 1)
        kind, content = format.partition("/")[2].upper(), io.BytesIO()
        frames = []
        for at in range(getattr(image, "n_frames", 1) if kind in ("GIF", "WEBP", "PNG") else 1):
            image.seek(at)
            frames.append(frame := ImageOps.exif_transpose(image))
            frame.info = {key: value for key, value in frame.info.items() if key in _KEPT}
    first = frames[0].convert("RGB") if kind == "JPEG" else frames[0]
    durations = [frame.info.get("duration", 100) for frame in frames]
    moving = {"save_all": True, "append_images": frames[1:], "duration": durations} if frames[1:] else {}
    quality = {"compression": "tiff_lzw"} if kind == "TIFF" else {"quality": 85}
    first.save(content, kind, icc_profile=first.info.get("icc_profile"), **quality, **moving)
    return content.getvalue()


def _untagged_jpeg(content: bytes, orientation: int) -> bytes:
    """Copy a JPEG without its tags, and without any preview or clip after its end marker, which has tags too."""
    exif = Image.Exif()
    exif[_ORIENTATION] = orientation
    tags = exif.tobytes()
    kept, at = [content[:2], b"\xff\xe1", (len(tags) + 2).to_bytes(2), tags], 2
    while found := _MARKER.search(content, at):
        start, marker = found.start(), found[0][1]
        kept.append(content[at:start])
        if marker == _END:
            return b"".join([*kept, found[0]])
        at = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        if not (marker == _COMMENT or marker in _APPLICATION) or content.startswith(_ON_COLOUR, start + 4):
            kept.append(content[start:at])
    raise ValueError("it is cut short")
