"""Every witness has a way out, and the right one."""

import json
import re
from datetime import timedelta

import pytest
from sqlalchemy import update

from app import db
from app.orm import now
from app.studies.recruiters import Recruiter
from app.witnesses.models import Answer, Witness
from tests.support.lab import Researcher, SimulatedWitness, ok
from tests.support.witnesses import ask_to_join, count, coverage, fall_silent, listed

ENDINGS = ("completed", "full", "closed", "withdrawn")
PROLIFIC = {"kind": "prolific", "endings": {ending: {"code": ending.upper()} for ending in ENDINGS}}
ONLY_COMPLETED = {"kind": "prolific", "endings": {"completed": {"code": "PAID"}}}


def config_of(response):
    return json.loads(re.search(r'id="config">(.*?)</script>', ok(response).text)[1])


def before_consent(client, study, external_id="new"):
    return config_of(client.get(f"/join/{study['code']}?PROLIFIC_PID={external_id}"))["turned_away"]


def test_a_recruiters_replacement_gets_all_that_the_leaver_holds(client, researcher):
    study = researcher.study(researcher.lineups(3), target_evaluations=1, recruiter=PROLIFIC)
    SimulatedWitness(client, study, external_id="leaver").answer()
    assert before_consent(client, study) is None
    replacement = SimulatedWitness(client, study, external_id="replacement")
    assert replacement.step()["total"] == 2
    assert replacement.finish()["ending"]["code"] == "COMPLETED"
    assert before_consent(client, study)["code"] == "FULL"
    assert before_consent(client, study, "leaver") is None
    assert ask_to_join(client, study, external_id="late").json()["ending"]["code"] == "FULL"
    assert "This study is full" in researcher.get(f"/studies/{study['id']}").text


@pytest.mark.parametrize(("target", "most"), [(1, 6), (7, 14)])
def test_reservations_overshoot_a_target_only_so_far(client, researcher, target, most):
    study = researcher.study(target_evaluations=target, recruiter=PROLIFIC)
    idlers = [SimulatedWitness(client, study, external_id=f"p{number}") for number in range(most)]
    ending = ask_to_join(client, study, external_id="new").json()["ending"]
    assert (ending["kind"], ending["code"], coverage()) == ("busy", "FULL", [most])
    assert before_consent(client, study)["kind"] == "busy"
    assert "This study is full" not in researcher.get(f"/studies/{study['id']}").text
    fall_silent(idlers[0])
    assert before_consent(client, study) is None
    ok(ask_to_join(client, study, external_id="new"))


def test_without_a_recruiter_a_place_is_shared_once_its_holder_is_idle(client, researcher):
    study = researcher.study(target_evaluations=1)
    slow = SimulatedWitness(client, study)
    assert before_consent(client, study)["kind"] == "busy"
    with db.write() as session:
        session.execute(update(Witness).values(last_seen_at=now() - timedelta(minutes=4)))
    SimulatedWitness(client, study).finish()
    assert slow.finish()["ending"]["kind"] == "completed"


def test_joins_without_an_answer_hold_their_places_only_briefly(client, researcher):
    study = researcher.study(researcher.lineups(2), target_evaluations=1, recruiter=PROLIFIC)
    begun, *idlers = (SimulatedWitness(client, study, external_id=f"p{number}") for number in range(6))
    begun.answer()
    assert before_consent(client, study)["kind"] == "busy"
    with db.write() as session:
        session.execute(update(Witness).values(last_seen_at=now() - timedelta(minutes=6)))
    assert before_consent(client, study) is None
    SimulatedWitness(client, study, external_id="new")
    assert coverage() == [1, 2]
    assert idlers[0].finish()["ending"]["kind"] == "completed"


def test_an_editor_releases_idle_places_together(client, researcher):
    study = researcher.study(researcher.lineups(2), target_evaluations=3)
    path = f"/studies/{study['id']}"
    active, silent, unbegun = (SimulatedWitness(client, study) for _ in range(3))
    active.answer()
    silent.answer()
    fall_silent(silent)
    assert "held by 2 who" in researcher.get(f"{path}/witnesses").text
    assert ok(researcher.api("POST", f"{path}/release")) == {"witnesses": 2}
    assert sum(coverage()) == 3
    assert unbegun.step()["total"] == 2
    ok(researcher.submit(f"{path}/release"))
    assert sum(coverage()) == 3
    assert "Release their places" not in researcher.get(f"{path}/witnesses").text
    assert {each.finish()["ending"]["kind"] for each in (active, silent, unbegun)} == {"completed"}


def test_answers_that_leaving_would_exclude_do_not_fill_a_study(client, researcher):
    rules = {"target_evaluations": 1, "exclusion": {"unfinished": True}, "recruiter": PROLIFIC}
    study = researcher.study(researcher.lineups(2), **rules)
    SimulatedWitness(client, study, external_id="leaver").answer()
    assert SimulatedWitness(client, study, external_id="replacement").step()["total"] == 2


def test_idling_through_the_practice_of_a_study_that_fills_earns_no_pay_code(client, researcher):
    warm_up = {"practice_lineup_ids": researcher.lineups(), "easy_lineup_ids": researcher.lineups()}
    study = researcher.study(target_evaluations=1, recruiter=PROLIFIC, **warm_up)
    idler = SimulatedWitness(client, study, external_id="idler")
    fall_silent(idler)
    SimulatedWitness(client, study, external_id="quick").finish()
    assert idler.finish()["ending"]["code"] == "FULL"
    assert [row["ending"] for row in listed(researcher, study)] == ["full", "completed"]


@pytest.mark.parametrize("recruiter", [PROLIFIC, ONLY_COMPLETED])
def test_closed_and_withdrawn_lead_back_with_or_without_a_code(client, researcher, recruiter):
    study = researcher.study(recruiter=recruiter)
    cut_off, leaver = (SimulatedWitness(client, study, external_id=name) for name in "AB")
    ok(client.post(f"{leaver.url}/withdraw"))
    ok(researcher.api("POST", f"/studies/{study['id']}/close"))
    endings = [cut_off.step()["ending"], before_consent(client, study), leaver.step()["ending"]]
    assert {ending["recruiter_url"] for ending in endings} == {"https://app.prolific.com/"}
    if recruiter is PROLIFIC:
        codes = [ending["redirect_url"].rpartition("=")[2] for ending in endings]
        assert codes == ["CLOSED", "CLOSED", "WITHDRAWN"]
    else:
        assert all("return your submission" in ending["advice"] for ending in endings)
        assert "PAID" not in repr(endings)


def test_the_way_back_to_sona_grants_no_credit():
    address = "https://school.sona-systems.com/webstudy_credit.aspx?credit_token=ab&survey_code=XXXX"
    recruiter = Recruiter(kind="sona", endings={"completed": {"url": address}})
    assert recruiter.home_url == "https://school.sona-systems.com/"


def test_declining_on_a_second_device_says_what_is_still_stored(client, researcher):
    study = researcher.study(researcher.lineups(2), consent="May we?", recruiter=PROLIFIC)
    witness = SimulatedWitness(client, study, external_id="p1")
    witness.answer()
    assert "still stored" in ask_to_join(client, study, external_id="p1", consent=False).json()["detail"]
    assert count(Answer) == 1
    ok(client.post(f"{witness.url}/withdraw"))
    assert "Nothing was" in ask_to_join(client, study, external_id="p1", consent=False).json()["detail"]


def test_only_true_is_consent(client, researcher):
    study = researcher.study(consent="May we?")
    assert {ask_to_join(client, study, consent=given).status_code for given in (None, "on", 1)} == {422}
    assert count(Witness) == 0


@pytest.mark.parametrize("is_open", [False, True])
def test_an_editor_who_follows_the_recruiters_link_gets_a_preview(client, researcher, is_open):
    study = researcher.study(recruiter=PROLIFIC, open=is_open)
    link = f"/join/{study['code']}?PROLIFIC_PID=test"
    page = researcher.get(link)
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    token = ok(researcher.api("POST", config_of(page)["join_url"].removeprefix("/api/v1"), json={}))["token"]
    assert SimulatedWitness(client, token=token).finish()["ending"]["code"] == "COMPLETED"
    assert (listed(researcher, study), coverage()) == ([], [0])
    assert "lacks your id" in researcher.get(f"/join/{study['code']}").text
    assert not config_of(Researcher(client).get(link))["preview"]


def test_researchers_find_a_witness_by_the_pseudonym_that_they_are_shown(client, researcher):
    study = researcher.study()
    shown = [ok(client.get(f"{SimulatedWitness(client, study).url}/identity")) for _ in range(2)]
    found = researcher.get(f"/studies/{study['id']}/witnesses", params={"q": shown[0]["pseudonym"].upper()})
    assert [who["pseudonym"] in found.text for who in shown] == [True, False]
    assert shown[0]["device_code"] is None
