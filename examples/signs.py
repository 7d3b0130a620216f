"""Draws photos of round signs on cluttered ground, with a YOLO box file beside each."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

WIDTH, HEIGHT = 320, 240


def clutter(random):
    blotches = Image.fromarray(random.integers(40, 220, (6, 8), np.uint8))
    picture = blotches.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    for _ in range(40):
        corner = random.integers(-20, (WIDTH, HEIGHT))
        box = [*corner.tolist(), *(corner + random.integers(4, 60, 2)).tolist()]
        shape = [pen.ellipse, pen.rectangle, pen.line][random.integers(3)]
        shape(box, fill=int(random.integers(256)), width=3)
    return picture


def sign(size, random):
    """A dark disc with a light rim and a light bar, and its mask."""
    light, dark = int(random.integers(170, 250)), int(random.integers(20, 100))
    picture = Image.new("LA", (100, 100))
    pen = ImageDraw.Draw(picture)
    pen.ellipse((0, 0, 99, 99), fill=(dark, 255), outline=(light, 255), width=8)
    pen.rectangle((20, 40, 80, 60), fill=(light, 255))
    return picture.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR).resize((size, size))


def photo(random, n_signs=1):
    """The picture, and its boxes as x, y, w, h."""
    picture, boxes = clutter(random), []
    for left in np.arange(n_signs) * WIDTH // max(n_signs, 1):
        size = int(random.integers(30, 80))
        x, y = (
            int(left + random.integers(WIDTH // n_signs - size)),
            int(random.integers(HEIGHT - size)),
        )
        drawn = sign(size, random)
        picture.paste(drawn, (x, y), drawn)
        boxes.append((x, y, size, size))
    pixels = np.asarray(picture.filter(ImageFilter.GaussianBlur(0.7))) + random.normal(
        0, 4, (HEIGHT, WIDTH)
    )
    return pixels.clip(0, 255).astype(np.uint8), boxes


def write_photos(folder, n, seed=0):
    folder, random = Path(folder), np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for index in range(n):
        pixels, boxes = photo(random, 1 + index % 2)
        Image.fromarray(pixels).save(folder / f"{index:03}.png")
        lines = [
            f"0 {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n"
            for x, y, w, h in boxes
        ]
        (folder / f"{index:03}.txt").write_text("".join(lines))


if __name__ == "__main__":
    write_photos(sys.argv[1], 60)
