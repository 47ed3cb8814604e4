"""Generated films, tunes and pictures, so that all that the served demo recommends can be played."""

import colorsys
import random
import wave
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

_SIZE, _FPS, _FILM_SECONDS = (640, 360), 12, 6
_RATE, _BEATS = 16_000, 32
_PENTATONIC = (0, 2, 4, 7, 9, 12, 14)


def _colour(hue: float, lightness: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue % 1, lightness, 0.5))


def _scene(title: str, moment: float) -> Image.Image:
    """Hills that drift by under a rising sun. The title settles the colours and the shapes."""
    chance, (width, height) = random.Random(title), _SIZE
    hue = chance.random()
    image = Image.new("RGB", _SIZE, _colour(hue + 0.08, 0.78))
    draw = ImageDraw.Draw(image)
    draw.circle((width * 0.72, height * (0.42 - 0.2 * moment)), 42, "#fff6dc")
    across = np.arange(0, width + 8, 8)
    for layer in range(4):
        phase = across / chance.uniform(60, 130) + chance.uniform(0, 6) + moment * (layer + 1)
        ridge = height * (0.48 + 0.1 * layer) + 18 * np.sin(phase) + 7 * np.sin(2.3 * phase)
        outline = [(0, height), *zip(across.tolist(), ridge.tolist(), strict=True), (width, height)]
        draw.polygon(outline, _colour(hue - 0.02 * layer, 0.58 - 0.13 * layer))
    draw.text((28, height - 24), title, "white", anchor="ls", font_size=30)
    return image


def picture(file: Path, title: str) -> None:
    _scene(title, 0.5).save(file, quality=88)


def film(file: Path, title: str) -> None:
    """Write an H.264 film, with a tune as its AAC sound track."""
    import av

    with av.open(str(file), "w") as target:
        pictures = target.add_stream(
            "libx264", _FPS, {"preset": "ultrafast", "crf": "14", "g": str(2 * _FPS), "threads": "1"}
        )
        pictures.width, pictures.height = _SIZE
        sound = target.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout="mono")
        for at in range(frames := _FPS * _FILM_SECONDS):
            target.mux(pictures.encode(av.VideoFrame.from_ndarray(np.asarray(_scene(title, at / frames)), "rgb24")))
        notes = av.AudioFrame.from_ndarray(_melody(title)[None, : _RATE * _FILM_SECONDS], "s16", "mono")
        notes.sample_rate = _RATE
        target.mux([*sound.encode(notes), *pictures.encode(None), *sound.encode(None)])


def tune(file: Path, title: str) -> None:
    with wave.open(str(file), "wb") as out:
        out.setparams((1, 2, _RATE, 0, "NONE", ""))
        out.writeframes(_melody(title).astype("<i2").tobytes())


def _melody(title: str) -> np.ndarray:
    chance = random.Random(title)
    beat, root, step = round(_RATE * chance.uniform(0.24, 0.36)), chance.uniform(200, 330), 2
    seconds, sound = np.arange(4 * beat) / _RATE, np.zeros((_BEATS + 3) * beat)
    for at in range(_BEATS):
        step = min(max(step + chance.choice((-2, -1, 1, 2)), 0), len(_PENTATONIC) - 1)
        for pitch in (root * 2 ** (_PENTATONIC[step] / 12), *([root / 2] if at % 4 == 0 else [])):
            plucked = np.minimum(200 * seconds, 1) * np.exp(-5 * seconds)
            sound[at * beat : (at + 4) * beat] += plucked * np.sin(2 * np.pi * pitch * seconds)
    return np.asarray(sound / np.abs(sound).max() * 7_000, np.int16)
