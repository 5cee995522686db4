"""Where the manual is, and how its pictures are kept small."""

import io
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def opened(png: bytes) -> Image.Image:
    return Image.open(io.BytesIO(png)).convert("RGB")


def save_picture(picture: Image.Image, name: str, docs: Path = DOCS) -> None:
    path = docs / "pictures" / f"{name}.webp"
    picture.save(path, quality=82, method=6)
    print(f"{path.name}: {path.stat().st_size // 1000} kB")
