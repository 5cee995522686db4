import io

import pytest
from PIL import Image

from lineuplab.sheet import Sheet, grid_for


@pytest.mark.parametrize(("panels", "grid"), [(2, (2, 1)), (9, (3, 3)), (20, (5, 4)), (100, (10, 10))])
def test_grid(panels, grid):
    assert grid_for(panels) == grid


def test_tiles_survive_storage_and_reordering():
    tiles = [Image.new("RGB", (30, 20), (40 * index, 0, 0)) for index in range(5)]
    sheet = Sheet.from_png(Sheet.from_tiles(tiles).png(), panels=5, columns=3)
    assert (sheet.rows, sheet.tile_size) == (2, (30, 20))
    assert sheet.image.getpixel((89, 39)) == (255, 255, 255)
    moved = sheet.reordered([5, 1, 4, 2, 3])
    assert [moved.tile(panel).getpixel((0, 0))[0] for panel in range(1, 6)] == [160, 0, 120, 40, 80]


def test_png_holds_no_metadata():
    image = Image.new("RGB", (20, 10))
    image.info.update(icc_profile=b"real is 2", comment="real is 2", exif=b"real is 2")
    assert Image.open(io.BytesIO(Sheet(image, 2, 2).png())).info == {}
