import io

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from lineuplab.errors import InputError
from lineuplab.images import archive
from lineuplab.images.prepare import prepare
from lineuplab.images.problems import ProblemsError
from lineuplab.images.regions import Margins
from lineuplab.sheet import Sheet
from tests.support.own_material import facets, panel, saved, with_unmarked_name, zipped


def only(key, files):
    (lineup,), _ = prepare(zipped(key, files))
    return lineup


def tiles(lineup):
    sheet = Sheet.from_png(lineup.png, panels=lineup.panels, columns=lineup.columns)
    return [sheet.tile(number) for number in range(1, lineup.panels + 1)]


def real_shade(lineup):
    return tiles(lineup)[lineup.position - 1].convert("L").getpixel((5, 5))


WHOLE = {"study/plots/Fig é.png": saved(facets())}
FOLDER = {f"study/a/{number}.png": panel(10 * number) for number in range(1, 13)}


@pytest.mark.parametrize(
    "key",
    [
        "file,position,grid,data,design\nplots/Fig é.png,5,2x3,007,dots\n",
        "My key\n\nFile name;Real position;Grid;Data group;design\nfig É.PNG;5,0;2 × 3;007;dots\n".encode(
            "cp1252"
        ),
        "image\tpos\tnrow\tncol\tdata\tdesign\nC:\\Users\\me\\plots\\Fig é.png\t05\t2\t3\t007\tdots\n",
        '"","file","true_panel","ncol","panels","data","design"\n"1","Fig e\u0301",5,3,6,"007","dots"\n',
        "file,position,grid,data,design\n./study/plots/Fig é.png,5,3x2,007,dots\n",
    ],
)
def test_keys_as_people_type_them(key):
    lineup = only(key, WHOLE)
    assert (lineup.title, lineup.position, lineup.rows, lineup.columns, lineup.panels) == (
        "Fig é",
        5,
        2,
        3,
        6,
    )
    assert (lineup.data, lineup.factors) == ("group 007", {"design": "dots"})


@pytest.mark.parametrize(("stand_in", "encoding"), [("Gr####e", "utf-8"), ("Gr##e", "cp850")])
def test_names_that_the_zip_has_not_marked(stand_in, encoding):
    bundle = zipped("file,position,grid\nGröße.png,5,2x3\n", {f"{stand_in}.png": saved(facets())})
    (lineup,), _ = prepare(with_unmarked_name(bundle, "Größe.png", encoding))
    assert lineup.title == "Größe"


@pytest.mark.parametrize(("left", "right"), [(40, 60), (0, 0), (110, 100)])
def test_the_regions_are_found_on_the_panels(left, right):
    image = facets(4, 5, left=left, right=right)
    lineup = only("file,position,grid,panels\na.png,1,4x5,18\n", {"a.png": saved(image)})
    regions = np.array(lineup.margins.regions(4, 5, lineup.panels)) * (image.size * 2)
    expected = [[left + 80 * (index % 5), 20 + 80 * (index // 5), 80, 80] for index in range(18)]
    np.testing.assert_allclose(regions, expected, atol=3)


def test_a_level_has_one_spelling():
    key = "file;position;grid;data;design;effect\n1;1;1x2;Tips;dots;0,5\n2;1;1x2;tips;DOTS.;5E-01\n"
    first, second = prepare(zipped(key, FOLDER))[0]
    assert (first.data, first.factors) == (second.data, {"design": "dots", "effect": "0.5"})
    assert first.factors == second.factors


def test_margins_in_the_key_are_taken_as_given():
    assert only("file,position,grid,margins\nFig é,1,2x3,10 5 20 0\n", WHOLE).margins == Margins(
        0.1, 0.05, 0.2, 0
    )


def test_nothing_but_pixels_is_kept():
    text = PngInfo()
    text.add_text("Title", "real is 5")
    exif = Image.Exif()
    exif.update({0x010E: "real is 5", 0x0112: 6})
    files = {
        "a.png": saved(facets(), pnginfo=text, dpi=(300, 300), icc_profile=b"real is 5", exif=exif),
        "b.jpg": saved(facets().rotate(90, expand=True), "JPEG", exif=exif, comment="real is 5"),
    }
    lineups, _ = prepare(zipped("file,position,grid\na,5,2x3\nb,5,2x3\n", files))
    for lineup in lineups:
        image = Image.open(io.BytesIO(lineup.png))
        image.load()
        assert (image.format, image.info, image.size) == ("PNG", {}, facets().size)


@pytest.mark.parametrize("position", ["10", "10.png"])
def test_a_folder_of_panels(position):
    lineup = only(f"folder,position\na,{position}\n", FOLDER)
    assert (lineup.title, lineup.panels, lineup.margins, real_shade(lineup)) == ("a", 12, None, 100)
    assert sorted(tile.getpixel((0, 0)) for tile in tiles(lineup)) == list(range(10, 130, 10))


def test_panels_numbered_from_zero():
    files = {f"a/panel_{number}.png": panel(10 * number) for number in range(4)}
    assert real_shade(only("folder,position\na,2\n", files)) == 20


def test_a_row_for_each_panel():
    key = (
        "lineup,file,real,design,source\nA,1.png,FALSE,dots,null\nA,2.png,TRUE,dots,obs\nA,3.png,,dots,null\n"
    )
    lineup = only(key, FOLDER)
    assert (lineup.panels, real_shade(lineup), lineup.factors) == (3, 20, {"design": "dots"})


def test_the_real_panel_moves():
    data = zipped("folder,position\na,1\n", FOLDER)
    assert len({prepare(data)[0][0].position for _ in range(12)}) > 1


def test_modes_and_a_stray_pixel_do_not_mark_a_panel():
    clear = Image.new("RGBA", (40, 30), (0, 0, 0, 0))
    files = {
        "a/1.png": panel(255, (41, 30)),
        "a/2.png": panel(255, mode="P"),
        "a/3.png": saved(clear),
        "a/4.png": saved(Image.fromarray(np.full((30, 40), 65535, np.uint16))),
    }
    assert {(tile.size, tile.getextrema()) for tile in tiles(only("file,position\na,1\n", files))} == {
        ((40, 30), (255, 255))
    }


def test_one_grey_panel_makes_them_all_grey():
    red = saved(Image.new("RGB", (40, 30), "red"))
    lineup = only("file,position\na,1\n", {"a/1.png": panel(76, mode="L"), "a/2.png": red, "a/3.png": red})
    assert [tile.getpixel((0, 0)) for tile in tiles(lineup)] == [76] * 3


def test_decoys_only():
    assert only("file,position,grid\nFig é,none,2x3\n", WHOLE).position is None


def test_every_problem_is_listed_at_once():
    files = {
        **{f"{name}.png": saved(facets()) for name in "abcde"},
        "text.png": "not an image",
        "cut.png": saved(facets())[:200],
        "huge.png": saved(Image.new("1", (8000, 7000))),
        "p/1.png": panel(0),
        "p/2.png": panel(0),
        "p/3.png": panel(0, (80, 60)),
        "p/4.jpg": panel(0, format="JPEG"),
        "q/1.png": panel(0),
    }
    rows = [
        *("a,7,2x3,,", "b,,2x3,,", "c,1,6,,", "d,1,,3,2", "e,1,2x3,,", "e,2,2x3,,", "lost.png,1,2x3,,"),
        *("text,1,2x3,,", "cut,1,2x3,,", "huge,1,2x3,,", "p,3,,,", "1.png,1,2x3,,", "q/2.png,1,2x3,,"),
    ]
    with pytest.raises(ProblemsError) as caught:
        prepare(zipped("\n".join(["file,position,grid,rows,columns", *rows]), files))
    expected = [
        "Row 2 of the key: position 7 lies outside the 6 panels",
        "Row 3 of the key: the real position is missing",
        'Row 4 of the key: a whole lineup needs its grid, such as 4x5 for 4 rows of 5 panels, not "6"',
        '"d.png" shows 2 rows of 3 panels, but row 5 of the key says 3 rows of 2',
        "Rows 6 and 7 of the key name the same images",
        'no image or folder "lost.png"',
        '"text.png" is not a PNG or JPEG',
        '"cut.png" is damaged',
        '"huge.png" has more than the limit',
        '"p/3.png" is 80 × 60 pixels, not 40 × 30; "p/4.jpg" is a JPEG, not a PNG',
        '"1.png" could be "p/1.png" or "q/1.png"',
        'no image or folder "q/2.png"',
    ]
    assert len(caught.value.problems) == len(expected)
    assert [text for text in expected if text not in str(caught.value)] == []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"text", "not a zip"),
        (zipped("name,x\na,1\n", WHOLE), 'needs a column "file" and a column "position"'),
        (zipped("", WHOLE), "The key cannot be read. The file is empty"),
        (zipped("lineup,file,real\nA,1.png,yes\nA,2.png,yes\n", FOLDER), "has 2 real panels"),
    ],
    ids=range(4),
)
def test_refusals(data, message):
    with pytest.raises(InputError, match=message):
        prepare(data)


def test_what_the_zip_expands_to_is_limited(monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="expands to more than the limit of 1 MB"):
        prepare(zipped("", {"a.png": bytes(2**21)}))


def test_a_key_beside_the_zip_and_an_image_that_it_leaves_out():
    files = WHOLE | {"spare.png": panel(0)}
    _, notes = prepare(zipped("", files), ("key.csv", "file,position,grid\nFig é,1,2x3\n".encode()))
    assert notes == ['Left out because the key does not name them: 1 image, such as "spare.png".']


def test_panels_are_found_in_the_middle_of_a_wide_page():
    image = facets(4, 5, left=330, right=290)
    lineup = only("file,position,grid\na.png,1,4x5\n", {"a.png": saved(image)})
    regions = np.array(lineup.margins.regions(4, 5, 20)) * (image.size * 2)
    np.testing.assert_allclose(regions[8], [330 + 3 * 80, 20 + 80, 80, 80], atol=3)
    assert not lineup.is_unclear


@pytest.mark.parametrize("grid", ["3x4", "4x4", "5x5", "2x5", "2x10"])
def test_a_key_with_another_grid_is_refused_unless_it_gives_margins(grid):
    files = {"a.png": saved(facets(4, 5))}
    with pytest.raises(ProblemsError, match="shows 4 rows of 5 panels"):
        only(f"file,position,grid\na.png,1,{grid}\n", files)
    assert not only(f"file,position,grid,margins\na.png,1,{grid},0 0 0 0\n", files).is_unclear


@pytest.mark.parametrize("shades", [1, 256])
def test_a_picture_without_a_grid_is_unclear(shades):
    pixels = np.random.default_rng(0).integers(shades, size=(300, 400), dtype=np.uint8)
    assert only("file,position,grid\na,1,4x5\n", {"a.png": saved(Image.fromarray(pixels))}).is_unclear
