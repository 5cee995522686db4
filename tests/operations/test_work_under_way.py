"""Classes and witnesses that the first release left under way carry on. The witnesses are simulated.

That release made `under_way/`: a backup, and what it answered just before. Never make them again.
"""

import csv
import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from app.backup.service import restore
from tests.support.classes import told
from tests.support.lab import SimulatedWitness, ok

STORED = Path(__file__).with_name("under_way")
EXPECTED = json.loads((STORED / "expected.json").read_text())
MOVES = ["next", "votes", "revealed", "next", "votes", "revealed", "next"]


def unworded(said):
    """A release may reword the default texts, and add fields."""
    ending = said.get("ending")
    ending = ending and ending | dict.fromkeys(("message", "advice", "recruiter_url"))
    return said | {"ending": ending, "notice": "notice" in said, "version": None}


@pytest.fixture(params=["sqlite", "postgresql"])
def client(request, move_to, web_app):
    move_to(request.param)
    restore(STORED / "backup.zip")
    with TestClient(web_app, headers={"Authorization": f"Bearer {EXPECTED['token']}"}) as client:
        yield client


def test_a_class_in_any_stage_has_revealed_the_same_and_goes_on_to_its_end(client):
    """Of two lineups: after each number of moves, and ended early after each."""

    def revealed(study_id):
        return [n for n in (1, 2) if client.get(f"/studies/{study_id}/projector/real/{n}").is_success]

    assert len(EXPECTED["classes"]) == 15
    for stored in EXPECTED["classes"]:
        student, made = SimulatedWitness(client, token=stored["token"]), stored["moves_made"]
        assert unworded(told(student)) == unworded(stored["event"])
        assert revealed(stored["study"]) == stored["revealed"]
        if stored["event"]["stage"] == "finished":
            continue
        for count, move in enumerate(MOVES[made:], made + 1):
            if student.step()["state"] == "trial":
                student.answer()
            state = ok(client.post(f"/api/v1/studies/{stored['study']}/stage", json={"stage": move}))
            assert state["version"] == count
            assert len(revealed(stored["study"])) == MOVES[:count].count("revealed")
        assert told(student).items() >= {"stage": "finished", "points": 2, "possible": 2}.items()


def test_witnesses_resume_their_practice_and_the_export_is_the_same(client):
    exported = ok(client.get(f"/api/v1/studies/{EXPECTED['study']}/responses.csv?all=true")).content
    released = csv.DictReader(EXPECTED["answers"].splitlines())
    rows = list(csv.DictReader(exported.decode("utf-8-sig").splitlines()))
    assert [{name: row[name] for name in released.fieldnames} for row in rows] == list(released)
    assert {int(row["order"]) for row in rows} == {-2000, -1999, -1900, -1899, -1800, -1799, 1, 2}

    endings = []
    for stored in EXPECTED["witnesses"]:
        witness = SimulatedWitness(client, token=stored["token"])
        step = witness.step()
        if "across" in step:  # The release laid panels out as its image had them.
            step["columns"] = step.pop("across")
        assert unworded(step) == unworded(stored["step"])
        endings.append(witness.finish()["ending"]["kind"])
    assert endings == [*["completed"] * 5, "failed_comprehension", *["completed"] * 3]


def test_studies_keep_their_kinds_and_no_trial_id_is_given_again(client):
    live = {study["id"] for study in ok(client.get("/api/v1/studies")) if study["live"]}
    assert live == {stored["study"] for stored in EXPECTED["classes"]}
    (uploaded,) = ok(client.get(f"/api/v1/studies/{EXPECTED['uploaded']}/results"))["lineups"]
    assert (uploaded["evaluations"], uploaded["detections"]) == (2, 1)
    assert SimulatedWitness(client, {"code": EXPECTED["code"]}).step()["trial_id"] > EXPECTED["deleted_trial"]
