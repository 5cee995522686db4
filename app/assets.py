"""Where templates, static files, migrations and the manual are, in a checkout and in an installed wheel."""

from pathlib import Path
from typing import Literal


def asset_folder(name: Literal["templates", "static", "migrations", "docs"]) -> Path:
    root = Path(__file__).parent.parent
    installed = root / "lineuplab_assets"
    return (installed if installed.is_dir() else root) / name
