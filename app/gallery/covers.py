"""Draws the pictures on the gallery's cards. After changing a recipe, run `python -m app.gallery.covers`.

They show decoys only, so they give nothing away, and they ship as files, so the gallery opens at once.
"""

from PIL import Image

from app.assets import asset_folder
from lineuplab.examples import RECIPES
from lineuplab.examples.recipes import Recipe

COLUMNS, ROWS, TILE_PX, GAP_PX = 3, 2, 196, 6


def cover(recipe: Recipe) -> Image.Image:
    sheet = recipe.lineup(seed=1, rorschach=True, panels=COLUMNS * ROWS).sheet(TILE_PX)
    step = TILE_PX + GAP_PX
    image = Image.new("RGB", (COLUMNS * step - GAP_PX, ROWS * step - GAP_PX), "#e9ecee")
    for index in range(sheet.panels):
        image.paste(sheet.tile(index + 1).convert("RGB"), (index % COLUMNS * step, index // COLUMNS * step))
    return image.quantize(32, dither=Image.Dither.NONE)


if __name__ == "__main__":
    folder = asset_folder("static") / "gallery"
    folder.mkdir(exist_ok=True)
    for slug, recipe in RECIPES.items():
        cover(recipe).save(folder / f"{slug}.png", optimize=True)
