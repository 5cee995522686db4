"""Images become bare pixels, so that no name or metadata reaches a witness."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageChops, ImageOps

from lineuplab.errors import InputError
from lineuplab.images.limits import MAX_PIXELS
from lineuplab.tables.questions import quoted

SMALLEST_SIDE = 16
# Plotting devices round sizes differently by a pixel or two, which is cropped.
SIZE_TOLERANCE = 2
ORIENTATION = 0x0112
GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B")


@dataclass(frozen=True)
class Form:
    """What an image's header says."""

    path: str
    size: tuple[int, int]
    format: str
    mode: str


def open_image(path: str, data: bytes) -> tuple[Image.Image, Form]:
    """Reads the header only."""
    too_large = InputError(f"{quoted(path)} has more than the limit of {MAX_PIXELS // 10**6} million pixels.")
    try:
        image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        turned = image.format != "PNG" and image.getexif().get(ORIENTATION, 1) in (5, 6, 7, 8)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{quoted(path)} is not a PNG or JPEG image.") from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    if min(image.size) < SMALLEST_SIDE:
        raise InputError(f"{quoted(path)} is only {image.width} × {image.height} pixels.")
    size = (image.height, image.width) if turned else image.size
    return image, Form(path, size, "PNG" if image.format == "PNG" else "JPEG", image.mode)


def bare(path: str, image: Image.Image, *, longest: int, crop: tuple[int, int] | None = None) -> Image.Image:
    """Upright, on white, in RGB, and no longer than `longest`."""
    try:
        image.load()
        if image.format != "PNG":
            ImageOps.exif_transpose(image, in_place=True)
    except (OSError, ValueError, SyntaxError):
        raise InputError(f"{quoted(path)} is damaged or cut short.") from None
    if image.mode.startswith("I"):  # 16 bits, which a plain conversion would clip to white
        image = image.point(lambda value: value / 257).convert("L")
    # A new image has none of the old one's text, profile or resolution.
    flat = Image.new("RGB", crop or image.size, "white")
    if image.has_transparency_data:
        image = image.convert("RGBA")
        flat.paste(image, mask=image)
    else:
        flat.paste(image)
    flat.thumbnail((longest, longest), Image.Resampling.LANCZOS, reducing_gap=2)
    return flat


def compact(image: Image.Image) -> Image.Image:
    """Grey, if that loses nothing."""
    red, green, blue = image.split()
    colourful = any(ImageChops.difference(red, other).getbbox() for other in (green, blue))
    return image if colourful else red


def common_size(forms: Sequence[Form]) -> tuple[int, int]:
    """The size for all of a lineup's panels.

    Scaling one panel would leave it with other line widths, and a lone JPEG or black-and-white panel has
    other edges. No processing hides that, so such panels are refused.
    """
    (width, height), _ = Counter(form.size for form in forms).most_common(1)[0]
    usual, _ = Counter(map(_kind, forms)).most_common(1)[0]
    odd = [
        f"{quoted(form.path)} is {form.size[0]} × {form.size[1]} pixels, not {width} × {height}"
        for form in forms
        if max(abs(form.size[0] - width), abs(form.size[1] - height)) > SIZE_TOLERANCE
    ]
    odd += [f"{quoted(form.path)} is {_kind(form)}, not {usual}" for form in forms if _kind(form) != usual]
    if odd:
        raise InputError(
            f"A panel that differs from the others would stand out: {'; '.join(odd)}. Save them alike."
        )
    return min(form.size[0] for form in forms), min(form.size[1] for form in forms)


def _kind(form: Form) -> str:
    return "a 1-bit PNG" if form.mode == "1" else f"a {form.format}"
