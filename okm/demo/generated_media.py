"""Generated clips, tones and pictures, for the demo, the tests and the benchmark."""

from pathlib import Path

import av
from PIL import ExifTags, Image, ImageDraw


def _generated(filters: str) -> av.container.InputContainer:
    return av.open(filters, "r", format="lavfi")


def clip(file: Path, seconds: float, *, size: str = "640x360", hue: int = 0, grain: int = 0, pitch: int = 330) -> None:
    """A moving test card as H.264. `grain` makes it hard to compress, and a `pitch` of 0 leaves it silent."""
    filters = f"testsrc2=s={size}:r=24:d={seconds},hue=h={hue},noise=alls={grain}:allf=t[out0]"
    filters += f";sine={pitch}:b=2:d={seconds}[out1]" if pitch else ""
    with _generated(filters) as source, av.open(str(file), "w") as target:
        picture = target.add_stream(
            "libx264", 24, {"preset": "ultrafast", "maxrate": "2M", "bufsize": "2M", "crf": "23", "g": "48"}
        )
        picture.width, picture.height = map(int, size.split("x"))
        sound = target.add_stream("aac", 44_100, {"aac_coder": "fast"}, layout="mono") if pitch else None
        for frame in source.decode():
            if isinstance(frame, av.VideoFrame):
                frame.pict_type = av.video.frame.PictureType.NONE
                target.mux(picture.encode(frame))
            elif sound and isinstance(frame, av.AudioFrame):
                target.mux(sound.encode(frame))
        target.mux([*picture.encode(None), *(sound.encode(None) if sound else ())])


def tone(file: Path, seconds: float, pitch: int) -> None:
    """Write a sine tone as a WAV file."""
    with _generated(f"sine={pitch}:b=1.5:d={seconds}") as source, av.open(str(file), "w") as target:
        sound = target.add_stream("pcm_s16le", 44_100, layout="mono")
        for frame in source.decode(audio=0):
            target.mux(sound.encode(frame))


def photo(file: Path, title: str, colour: str) -> None:
    """Write a photo the way an upright phone does: stored on its side, with an EXIF orientation and a GPS position."""
    image = Image.composite(
        Image.new("RGB", (900, 1200), "white"),
        Image.new("RGB", (900, 1200), colour),
        Image.linear_gradient("L").resize((900, 1200)),
    )
    ImageDraw.Draw(image).text((450, 200), title, "white", anchor="mm", font_size=80)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.ImageDescription] = 6, title
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (54.0, 27.0, 0.0), 3: "W", 4: (3.0, 12.0, 0.0)}
    image.transpose(Image.Transpose.ROTATE_90).save(file, quality=92, exif=exif)
