"""Simulated images and decoys, as researchers bring them."""

import io
import zipfile

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw


def saved(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def panel(shade, size=(40, 30), mode="RGB", format="PNG"):
    return saved(Image.new("L", size, shade).convert(mode), format)


def facets(rows=2, columns=3, left=40, top=20, right=60, bottom=30, side=80):
    image = Image.new("RGB", (left + columns * side + right, top + rows * side + bottom), "white")
    draw = ImageDraw.Draw(image)
    for row, column in np.ndindex(rows, columns):
        x, y = left + column * side, top + row * side
        draw.rectangle((x + 3, y + 3, x + side - 4, y + side - 4), "#ebebeb", "black")
    return image


def zipped(key, files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, content in {"study/key.csv": key, "__MACOSX/._key.csv": "", **files}.items():
            bundle.writestr(name, content)
    return buffer.getvalue()


def with_unmarked_name(bundle, name, encoding):
    """Puts the name, unmarked as Windows and macOS write it, for the one that has # for each foreign byte."""
    raw = name.encode(encoding)
    return bundle.replace(bytes(byte if byte < 128 else ord("#") for byte in raw), raw)


def observed():
    return pd.DataFrame(
        {"x": np.arange(30) + 0.5, "y": np.random.default_rng(0).normal(range(0, 60, 2)).round(2)}
    )


def long_table(panels=6, position=4):
    """nullabor's layout, as write.csv saves it."""
    rng, real = np.random.default_rng(1), observed()
    tables = [
        real if n == position else real.assign(y=rng.permutation(real["y"])) for n in range(1, panels + 1)
    ]
    return pd.concat(
        [table.assign(**{".sample": n}) for n, table in enumerate(tables, 1)], ignore_index=True
    ).to_csv()


def replicates(draws=8):
    return np.random.default_rng(2).normal(30, 17, (draws, 30)).round(2)


def stan_csv():
    """As CmdStan saves it, with comments before, within and after."""
    names = ["lp__", "sigma", *(f"y_rep.{n}" for n in range(1, 31))]
    header, *rows = (
        pd.DataFrame(np.c_[np.ones((8, 2)), replicates()], columns=names).to_csv(index=False).splitlines()
    )
    return "\n".join(
        [
            "# model = m",
            "# seed = 1",
            header,
            "# Adaptation terminated",
            "# 0.5, 0.7",
            *rows,
            "# ",
            "#  Elapsed Time: 1 s",
        ]
    )
