"""A sheet with its panels framed and numbered, for a paper or a handout. It holds no key or metadata."""

import io
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from lineuplab.sheet import Sheet, encode_png

PAPER, STRIP, FRAME, TEXT = 255, 238, 204, 34
GREY_LEVELS = 16
# The page is cut to the figure, and fits within the margins of both A4 and US Letter.
PAGE_INCHES = (7.2, 9.8)


def numbered_image(sheet: Sheet) -> Image.Image:
    """Each number stands in a strip above its panel, where it hides no data."""
    width, height = sheet.tile_size
    side = max(min(width, height), max(width, height) // 2)
    line, gap, strip = max(1, round(side / 400)), max(2, round(side / 36)), max(12, round(side / 10))
    step_x, step_y = width + 2 * line + gap, height + strip + 2 * line + gap

    source = sheet.image
    palette = (source.getpalette() or []) if source.mode == "P" else []
    if source.mode != "L" and not 0 < len(palette) <= 3 * (256 - GREY_LEVELS):
        sheet, palette = Sheet(source.convert("RGB"), sheet.panels, sheet.columns), []
    # A palette image stays one, which encodes much faster, with greys added for the frames and numbers.
    greys = [len(palette) // 3 + round(grey / 17) if palette else grey for grey in range(256)]
    size = (sheet.columns * step_x + gap, sheet.rows * step_y + gap)
    page = Image.new(sheet.image.mode, size, greys[PAPER] if palette else "white")
    if palette:
        page.putpalette(palette + [17 * level for level in range(GREY_LEVELS) for _ in "RGB"])

    frame = Image.new("L", (step_x - gap, step_y - gap), FRAME)
    frame.paste(STRIP, (line, line, line + width, line + strip))
    for index in range(sheet.panels):
        left, top = gap + index % sheet.columns * step_x, gap + index // sheet.columns * step_y
        number = _number(index + 1, strip)
        framed = frame.copy()
        framed.paste(number, (line + (width - number.width) // 2, line))
        if palette:
            framed = Image.frombytes("P", framed.size, framed.point(greys).tobytes())
        page.paste(framed, (left, top))
        page.paste(sheet.tile(index + 1), (left + line, top + line + strip))
    return page


def numbered_png(sheet: Sheet) -> bytes:
    return encode_png(numbered_image(sheet))


def numbered_pdf(sheet: Sheet) -> bytes:
    """One page, with every pixel kept. Pillow's own PDF writer would store a lossy JPEG."""
    from matplotlib.backends.backend_pdf import FigureCanvasPdf
    from matplotlib.figure import Figure

    image = numbered_image(sheet)
    dpi = max(image.width / PAGE_INCHES[0], image.height / PAGE_INCHES[1])
    figure = Figure((image.width / dpi, image.height / dpi), facecolor="white")
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.imshow(image.convert("RGB"), interpolation="none", aspect="auto", origin="upper")
    buffer = io.BytesIO()
    nothing = dict.fromkeys(["Creator", "Producer", "CreationDate"])
    FigureCanvasPdf(figure).print_pdf(buffer, metadata=nothing)  # type: ignore[no-untyped-call]
    return buffer.getvalue()


@lru_cache(maxsize=256)
def _number(panel: int, height: int) -> Image.Image:
    label = Image.new("L", (2 * height, height), STRIP)
    font = ImageFont.load_default(round(0.8 * height))
    ImageDraw.Draw(label).text((height, height / 2), str(panel), TEXT, font, anchor="mm")
    return label
