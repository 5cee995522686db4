"""Routers are the top of each subject: what two of them share lives in a module of its own."""

import re
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[2]


def test_only_the_list_of_routes_imports_a_router():
    graph = grimp.build_graph("app", cache_dir=None)
    routers = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for path in ROOT.glob("app/**/*.py")
        if re.search(r"^router = ", path.read_text("utf-8"), re.MULTILINE)
    ]
    importers = {router: graph.find_modules_that_directly_import(router) for router in routers}
    assert routers and importers == {router: {"app.routes"} for router in routers}
