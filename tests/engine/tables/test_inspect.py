import json

import pytest
from typer.testing import CliRunner

from app.cli import cli
from lineuplab.errors import InputError

DATA = "site;pressure;seen\nA;80,5;03/04/2026\nB;0;04/04/2026\nA;70,5;05/04/2026\nC;;06/04/2026\n"


@pytest.fixture
def inspect(tmp_path):
    def run(*flags, data=DATA):
        (tmp_path / "a.csv").write_text(data)
        return CliRunner().invoke(cli, ["inspect", str(tmp_path / "a.csv"), *flags], catch_exceptions=False)

    return run


def test_json(inspect):
    flags = [
        "--date-order",
        "dmy",
        "--missing",
        "pressure=0",
        "--where",
        "site not in C",
        "--type",
        "site=text",
    ]
    result = json.loads(inspect("--json", *flags).stdout)
    assert result["rows"] == 3
    assert [(c["name"], c["type"], c["missing"], c.get("mean")) for c in result["columns"]] == [
        ("site", "text", 0, None),
        ("pressure", "number", 1, 75.5),
        ("seen", "date", 0, None),
    ]


def test_the_plain_listing_says_how_the_file_was_read(inspect):
    text = inspect("--date-order", "mdy", "--where", "pressure>=1", "--where", "seen is present").stdout
    for fact in [
        "2 rows",
        "Separator: semicolon",
        "Decimal mark: comma",
        "Dates: month first",
        "70.5 to 80.5",
    ]:
        assert fact in text


def test_an_ambiguity_names_the_option_that_settles_it(inspect):
    with pytest.raises(InputError, match="03/04/2026") as caught:
        inspect("--json")
    assert "--date-order dmy (3 April 2026" in caught.value.in_commands
    assert "--" not in str(caught.value)


def test_a_code_or_a_filter_that_matches_nothing_is_warned_about(inspect):
    flags = ["--missing", "-99,-98", "--missing", "pressure=0", "--where", "pressure != 7"]
    assert inspect("--date-order", "dmy", *flags).stderr.splitlines() == [
        'Warning: The missing code "-99,-98" matches no cell. If you mean "-99", "-98", give each as '
        "a code of its own.",
        'Warning: The filter on "pressure" has "7", which matches no cell.',
        'The filter "pressure is not 7" keeps 2 rows in which "pressure" is missing.',
    ]


def test_spellings_are_asked_about_and_merged(inspect):
    data = "site,n\nNorth,1\nnorth,2\n"
    assert "--spellings site=merge" in inspect(data=data).stderr
    for flag in ("merge", "site=merge"):
        result = inspect("--json", "--spellings", flag, data=data)
        assert json.loads(result.stdout)["columns"][0]["levels"] == ["North"]


def test_stray_cells_are_listed(inspect):
    result = inspect("--json", data="x,y\n1,1\n2,2\nn.d.,3\n")
    assert json.loads(result.stdout)["columns"][0]["stray_cells"] == [{"row": 4, "value": "n.d."}]
    assert "--type x=number" in result.stderr


@pytest.mark.parametrize("flags", [["--type", "number"], ["--where", "site"], ["--spellings", "site"]])
def test_a_malformed_option_shows_an_example(inspect, flags):
    with pytest.raises(InputError, match="such as"):
        inspect(*flags)
