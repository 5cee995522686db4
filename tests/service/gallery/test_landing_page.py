import re

from sqlalchemy import select

from app import db
from app.gallery import rounds
from app.gallery.models import Round
from app.home import LANDING_ENTRY
from lineuplab.examples import RECIPES
from tests.support.building import one_database
from tests.support.installation import ROOT
from tests.support.jobs import run_job
from tests.support.lab import ok

EXPLANATION = RECIPES[LANDING_ENTRY].explanation[:40]


@one_database
def test_a_visitor_to_a_new_installation_picks_and_only_then_sees_the_answer(client, held_jobs):
    waiting = client.get("/?round=1&reveal=true").text
    assert "Drawing the panels" in waiting and 'name="code"' in waiting and EXPLANATION not in waiting
    run_job(held_jobs[0])
    before = client.get("/").text
    assert "<lineup-grid" in before
    assert 'real="' not in before and EXPLANATION not in before

    position = int(re.search(r'real="(\d+)"', client.get("/?round=1&reveal=true").text)[1])
    found, missed = (
        client.get(f"/?round=1&reveal=true&pick={each}").text for each in (position, position % 20 + 1)
    )
    assert all(text in found for text in ("You found it", "p = 0.05", EXPLANATION))
    assert f"The real data are in plot {position}." in missed and "p = 0.05" not in missed


@one_database
def test_visitors_share_the_gallerys_few_rounds(client, held_jobs):
    for number in [*range(-1, 12), "x"]:
        for path in "/", f"/gallery/{LANDING_ENTRY}":
            ok(client.get(f"{path}?round={number}&reveal=true&pick={number}"))
    with db.read() as session:
        assert len(session.scalars(select(Round.id)).all()) == len(held_jobs) == rounds.ROUNDS


@one_database
def test_the_lineup_is_withheld_while_a_study_shows_its_data(client, researcher):
    study = researcher.submit(f"/gallery/{LANDING_ENTRY}/study").headers["location"]
    client.get("/")
    ok(researcher.api("POST", f"{study}/open"))
    page = client.get("/?round=1&reveal=true").text
    assert "is using these data" in page and 'name="code"' in page
    assert "<lineup-grid" not in page and EXPLANATION not in page


def test_its_data_are_real_and_in_no_ready_lesson():
    assert not RECIPES[LANDING_ENTRY].simulated
    assert f'"{LANDING_ENTRY}"' not in (ROOT / "app" / "classroom" / "lessons.toml").read_text("utf-8")
