"""The manual as the app serves it."""

import re
import tomllib
from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin

from fastapi.testclient import TestClient

from app.main import create_app
from app.manual.chapters import INDEX, chapter, contents
from app.web.responses import templates
from tests.support.building import one_database
from tests.support.installation import ROOT, use_installation
from tests.support.lab import ok

DOCS = ROOT / "docs"
HELP = templates().get_template("manual/_help.html").module.targets


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def values(self, name):
        return [attributes[name] for _, attributes in self.tags if name in attributes]


def crawl(client, start):
    """Every address under `start` that can be reached from it, with its page unless it is a file."""
    found, waiting = {}, [start]
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        response = client.get(path)
        assert response.status_code == 200, path
        page = found[path] = Parsed(response.text if "html" in response.headers["content-type"] else "")
        linked = (urldefrag(each).url for each in page.values("href") + page.values("src"))
        waiting += [each for each in linked if each.startswith(start)]
    return found


def has_anchor(pages, address):
    path, anchor = urldefrag(address)
    return not anchor or unquote(anchor) in pages[path].values("id")


@one_database
def test_every_link_anchor_and_picture_resolves_under_a_path_prefix(installation, monkeypatch):
    use_installation(monkeypatch, installation | {"LINEUPLAB_PUBLIC_URL": "https://example.edu/lab"})
    pages = crawl(TestClient(create_app(), follow_redirects=False), "/lab/manual")
    for path, page in pages.items():
        links = [urljoin(path, each) for each in page.values("href") if not each.startswith("https://")]
        assert [each for each in links + page.values("src") if not each.startswith("/lab/")] == []
        assert [each for each in links if not has_anchor(pages, each)] == [], path
        assert len(page.values("id")) == len(set(page.values("id"))), path
        assert not page.values("style"), path
    assert [each for each in HELP.values() if not has_anchor(pages, f"/lab/manual/{each}")] == []
    assert {f"/lab/manual/{each}".partition("#")[0] for each in HELP.values()} <= set(pages)

    unused = {path.relative_to(DOCS).as_posix().removesuffix(".md") for path in DOCS.rglob("*.*")}
    unused -= {path.removeprefix("/lab/manual/") for path in pages}
    assert unused == {INDEX, "pictures/witness.webp"}


def test_the_contents_and_the_readme_list_every_chapter():
    chapters = {path.stem for path in DOCS.glob("*.md")} - {INDEX}
    assert sorted(name for part in contents().values() for name in part) == sorted(chapters)
    readme = (ROOT / "README.md").read_text("utf-8")
    links = [urldefrag(each) for each in re.findall(r"\]\((?!https:)(.+?)\)", readme)]
    assert {f"docs/{name}.md" for name in chapters} <= {path for path, _ in links}
    for path, anchor in links:
        assert (ROOT / path).is_file()
        assert not anchor or anchor in Parsed(chapter((ROOT / path).stem).html).values("id")


def test_the_pictures_are_small_and_described():
    assert sum(path.stat().st_size for path in (DOCS / "pictures").iterdir()) < 4e6
    described = [each for path in DOCS.glob("*.md") for each in Parsed(chapter(path.stem).html).values("alt")]
    assert described and [each for each in described if len(each.split()) < 8] == []


@one_database
def test_only_the_manuals_own_files_are_served(client):
    assert ok(client.get("/manual/pictures/witness.webp")).headers["content-type"] == "image/webp"
    assert ok(client.get("/manual/files/simulated-seedlings.csv")).text.startswith("\ufefflight_hours,")
    for path in "nothing", "plots.md", "pictures", "files/nothing.csv", "files/..%2Fplots.md", "..%2FREADME":
        assert client.get(f"/manual/{path}").status_code == 404, path


def test_help_is_listed_for_templates_that_exist():
    assert set(HELP) <= set(templates().list_templates())


@one_database
def test_researchers_pages_link_to_the_manual_and_witnesses_pages_do_not(client, researcher):
    study = researcher.study(live=True)
    here = f"/studies/{study['id']}"
    for path, section in ("/datasets", "data"), (f"{here}/results/designs", "results#comparing-designs"):
        assert {"/manual", f"/manual/{section}"} <= set(Parsed(researcher.get(path).text).values("href"))
    for path in "/join", f"/join/{study['code']}", f"{here}/projector", f"{here}/remote":
        assert "/manual" not in ok(researcher.get(path)).text.partition("<main")[2]


def test_the_docker_image_is_given_everything_that_the_wheel_includes():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    let_in = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    assert "docs" in wheel["force-include"]
    assert {*wheel["packages"], *wheel["force-include"]} <= let_in
