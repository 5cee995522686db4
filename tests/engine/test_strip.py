import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from lineuplab.sheet import Sheet
from lineuplab.strip import Strip

ORDER = [4, 7, 1, 6, 2, 5, 3]


def sheet_in(mode):
    pixels = np.random.default_rng(0).integers(256, size=(3 * 150, 3 * 170, 3), dtype=np.uint8)
    return Sheet(Image.fromarray(pixels).convert(mode), 7, 3)


@pytest.mark.parametrize("mode", ["P", "L", "RGB", "RGBA", "1"])
def test_any_order_is_a_png_of_those_tiles(mode):
    sheet = sheet_in(mode)
    png = Strip.unpacked(Strip.of(sheet).packed()).png(ORDER)
    Image.open(io.BytesIO(png)).verify()
    joined = Sheet.from_png(png, panels=7, columns=1)
    for place, panel in enumerate(ORDER, 1):
        assert joined.tile(place).convert("RGB").tobytes() == sheet.tile(panel).convert("RGB").tobytes()


def test_zlib_accepts_the_checksum():
    png, stream, place = Strip.of(sheet_in("RGB")).png(ORDER), b"", 8
    while place < len(png):
        size, kind = struct.unpack_from(">I4s", png, place)
        stream += png[place + 8 : place + 8 + size] * (kind == b"IDAT")
        place += size + 12
    assert len(zlib.decompress(stream)) == 7 * 150 * (3 * 170 + 1)


def test_the_bytes_do_not_tell_the_underlying_order():
    sheet = sheet_in("P")
    assert Strip.of(sheet).png(ORDER) == Strip.of(sheet.reordered(ORDER)).png(range(1, 8))
