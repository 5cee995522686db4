"""What Prolific and SONA expect, and the faults that researchers report of other platforms."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from sqlalchemy.exc import IntegrityError

from app import db
from app.main import create_app
from app.settings import settings
from app.studies.recruiters import Recruiter
from app.witnesses.models import Answer, Witness
from tests.support.lab import SimulatedWitness, ok
from tests.support.witnesses import ask_to_join, count, coverage, fall_silent

PROLIFIC = {"kind": "prolific", "endings": {"completed": {"code": "C0FFEE"}, "no_consent": {"code": "NOPE"}}}
PROLIFIC_EXIT = "https://app.prolific.com/submissions/complete?cc="
SONA_EXIT = (
    "https://school.sona-systems.com/webstudy_credit.aspx?experiment_id=7&credit_token=ab&survey_code="
)
SONA = {"kind": "sona", "endings": {"completed": {"url": SONA_EXIT + "XXXX"}}}


@pytest.mark.parametrize(
    "pasted", [{"code": "C0FFEE"}, {"code": PROLIFIC_EXIT + "C0FFEE"}, {"url": PROLIFIC_EXIT + "C0FFEE"}]
)
def test_prolifics_code_or_address_may_be_pasted(pasted):
    exit = Recruiter(kind="prolific", endings={"completed": pasted}).exit_for("completed", "id")
    assert (exit.code, exit.url) == ("C0FFEE", PROLIFIC_EXIT + "C0FFEE")


@pytest.mark.parametrize("ending", ["", "XXXX", "%SURVEY_CODE%", "${e://Field/id}", "{id}"])
def test_sonas_address_works_as_pasted(ending):
    recruiter = Recruiter(kind="sona", endings={"completed": {"url": SONA_EXIT + ending}})
    assert recruiter.exit_for("completed", "4711").url == SONA_EXIT + "4711"


def test_an_id_cannot_add_to_the_exit_address():
    recruiter = Recruiter(kind="other", endings={"completed": {"url": "https://example.org/?p={id}"}})
    assert recruiter.exit_for("completed", "a&paid=1").url == "https://example.org/?p=a%26paid%3D1"


def test_a_missing_id_or_a_placeholder_is_a_set_up_error(client, researcher):
    study = researcher.study(recruiter=PROLIFIC)
    assert (
        "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}" in study["url"]
    )
    assert "not set up properly" in client.get(study["url"]).text
    assert "PROLIFIC_PID" in ask_to_join(client, study).json()["detail"]
    for placeholder in ("{{%PROLIFIC_PID%}}", "%SURVEY_CODE%"):
        assert ask_to_join(client, study, external_id=placeholder).status_code == 422
    assert ask_to_join(client, study, external_id="p1", consent=False).json()["ending"]["code"] == "NOPE"
    assert count(Witness) == 0


def test_the_same_id_never_makes_a_second_witness(client, researcher):
    study = researcher.study(recruiter=SONA)
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda _: ask_to_join(client, study, external_id="4711").is_success, range(6)))
    assert (count(Witness), coverage()) == (1, [1])


def test_a_guessed_id_cannot_take_over_a_witness_who_has_answered(client, researcher):
    study = researcher.study(researcher.lineups(2), recruiter=SONA)
    witness = SimulatedWitness(client, study, external_id="4711", resume_key="x")
    witness.answer()
    assert (
        ask_to_join(client, study, external_id="4711", resume_key="x").json()["ending"]["kind"]
        == "already_started"
    )
    assert witness.finish()["ending"]["redirect_url"] == SONA_EXIT + "4711"


def test_prolifics_session_id_lets_a_witness_return_in_another_browser(client, researcher):
    study = researcher.study(researcher.lineups(2), recruiter=PROLIFIC)
    SimulatedWitness(client, study, external_id="p1", resume_key="s1").answer()
    assert ask_to_join(client, study, external_id="p1", resume_key="s2").status_code == 409
    assert SimulatedWitness(client, study, external_id="p1", resume_key="s1").step()["number"] == 2


def test_the_code_leaves_the_server_only_after_the_last_answer(client, researcher):
    study = researcher.study(researcher.lineups(2), recruiter=PROLIFIC, debrief="We hid the data.")
    witness = SimulatedWitness(client, study, external_id="p1")
    sent = [
        client.get(f"/join/{study['code']}?prolific_pid=p1").text,
        witness.step(),
        witness.answer(),
        witness.step(),
    ]
    assert "C0FFEE" not in repr(sent)
    assert "We hid" not in repr(sent)
    assert witness.finish()["ending"]["redirect_url"] == PROLIFIC_EXIT + "C0FFEE"
    assert count(Answer) == 2


def test_dropouts_and_previews_hold_no_place(client, researcher):
    study = researcher.study(target_evaluations=1, open=False)
    preview = ok(researcher.api("POST", f"/studies/{study['id']}/preview", json={}))
    assert SimulatedWitness(client, token=preview["token"]).finish()["ending"]["kind"] == "completed"
    assert ask_to_join(client, study).status_code == 409
    ok(researcher.api("POST", f"/studies/{study['id']}/open"))
    dropout = SimulatedWitness(client, study)
    assert ask_to_join(client, study).json()["ending"]["kind"] == "busy"
    fall_silent(dropout)
    SimulatedWitness(client, study).finish()
    assert coverage() == [1]


def test_a_lapsed_reservation_still_takes_its_answer(client, researcher):
    study = researcher.study(researcher.lineups(3), target_evaluations=1, recruiter=PROLIFIC)
    slow = SimulatedWitness(client, study, external_id="slow")
    step = slow.step()
    fall_silent(slow)
    SimulatedWitness(client, study, external_id="quick").finish()
    ok(slow.send(step, [1]))
    assert slow.step()["ending"]["code"] == "C0FFEE"
    assert coverage() == [1, 1, 2]


def test_the_database_itself_refuses_a_second_answer(client, researcher):
    trial_id = SimulatedWitness(client, researcher.study()).answer()["trial_id"]
    with pytest.raises(IntegrityError), db.write() as session:
        session.add(Answer(trial_id=trial_id, picks=[1], screen_picks=[1]))


def test_neither_a_reload_nor_a_new_visit_escapes_a_failed_practice(client, researcher):
    study = researcher.study(
        practice_lineup_ids=researcher.lineups(), practice_pass_mark=1, recruiter=PROLIFIC
    )
    arrival = {"external_id": "p1", "resume_key": "s1"}
    witness = SimulatedWitness(client, study, **arrival)
    witness.finish(right=False)
    assert witness.send({"trial_id": 1}, [1]).status_code == 409
    assert SimulatedWitness(client, study, **arrival).step()["ending"]["kind"] == "failed_comprehension"
    assert (count(Answer), coverage()) == (2, [0])


def test_fetching_the_invitation_changes_nothing(client, researcher):
    study = researcher.study(recruiter=PROLIFIC, target_evaluations=1)
    ok(client.get(f"/join/{study['code']}?PROLIFIC_PID=p1"))
    assert (count(Witness), coverage()) == (0, [0])


def test_guessing_codes_is_throttled_but_a_hall_at_that_address_is_not(client, researcher):
    hall, unknown_here, by_link = (researcher.study() for _ in range(3))
    assert (
        client.get("/join", params={"code": f" {hall['code'][:3].lower()}-{hall['code'][3:]}"}).status_code
        == 303
    )
    guesses = [ask_to_join(client, {"code": f"AAAA{number}"}).status_code for number in range(22)]
    assert guesses == [404] * 20 + [429] * 2
    assert ask_to_join(client, unknown_here).status_code == 429
    assert client.get(by_link["url"]).status_code == 200
    assert all(ask_to_join(client, hall).is_success for _ in range(40))


def test_a_witness_needs_no_cookie(client, researcher):
    study = researcher.study()
    ok(client.get(study["url"]))
    assert SimulatedWitness(client, study).finish()["state"] == "done"
    assert not client.cookies


def test_links_use_the_public_address_and_its_path(client, researcher, monkeypatch):
    monkeypatch.setenv("LINEUPLAB_PUBLIC_URL", "https://example.edu/lab")
    settings.cache_clear()
    researcher.client = TestClient(create_app(), base_url="http://internal:8000")
    study = researcher.study()
    assert study["url"].startswith(f"https://example.edu/lab/join/{study['code']}")
    assert SimulatedWitness(researcher.client, study).step()["image_url"].startswith("/lab/api/v1/")
    assert "internal" not in researcher.get(f"/lab/studies/{study['id']}").text


def test_live_tallies_reach_no_voter(client, researcher):
    study = researcher.study(live=True)
    voter = SimulatedWitness(client, study)
    before = voter.step()
    receipt = SimulatedWitness(client, study).answer()
    assert voter.step() == before
    assert set(receipt) == {"trial_id", "picks"}


def test_in_a_crowd_one_refusal_costs_nobody_else_their_place(client, researcher):
    study = researcher.study(live=True, names="required")
    names = ["A", "", "B", "", "C", "D"] * 4
    with ThreadPoolExecutor(12) as pool:
        responses = list(pool.map(lambda name: ask_to_join(client, study, nickname=name), names))
    assert [response.is_success for response in responses] == [bool(name) for name in names]
    tokens = {response.json()["token"] for response in responses if response.is_success}
    assert all(SimulatedWitness(client, token=token).step()["state"] == "trial" for token in tokens)
    assert count(Witness) == len(tokens) == 16
