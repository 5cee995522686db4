import io
import json
import zipfile

from app import db
from app.results.service import study_results
from app.witnesses.models import Witness
from tests.support.amending import amend, changes_in, colleague_of, exported, history, stored
from tests.support.classes import on_sqlite_only
from tests.support.lab import SimulatedWitness, counted_queries, ok
from tests.support.witnesses import ask_to_join, count, coverage, fall_silent

PROLIFIC = {"kind": "prolific", "endings": {"completed": {"code": "WRONG"}, "no_consent": {"code": "NO"}}}


def test_wording_and_a_code_are_corrected_under_the_same_link(client, researcher):
    study = researcher.study(instructions="Pick teh odd one", recruiter=PROLIFIC, texts={"start": "Los"})
    early = SimulatedWitness(client, study, external_id="a")
    assert early.finish()["ending"]["code"] == "WRONG"

    right = {"endings": {"completed": {"code": "RIGHT"}}}
    fixed = {"title": "Pilot", "instructions": "Pick the odd one", "recruiter": right, "texts": {"start": ""}}
    assert ok(amend(researcher, study, **fixed)) == study | {"title": "Pilot", "version": 2}
    assert ok(amend(researcher, study, **fixed))["version"] == 2

    assert "Pick the odd one" in client.get(f"/join/{study['code']}?PROLIFIC_PID=b").text
    assert early.step()["ending"]["code"] == "RIGHT"
    assert stored(study).design.recruiter.endings["no_consent"].code == "NO"
    [amendment] = history(researcher, study)
    assert (amendment["version"], amendment["by"]) == (2, researcher.email)
    assert changes_in(amendment) == {
        "title": ("A study", "Pilot"),
        "instructions": ("Pick teh odd one", "Pick the odd one"),
        "recruiter.endings.completed.code": ("WRONG", "RIGHT"),
        "texts.start": ("Los", "Start"),
    }
    assert "RIGHT" in researcher.get(f"/studies/{study['id']}/amendments").text
    report = ok(researcher.api("GET", f"/studies/{study['id']}/report.html")).text
    with zipfile.ZipFile(
        io.BytesIO(researcher.api("GET", f"/studies/{study['id']}/archive.zip").content)
    ) as zipped:
        design = zipped.read("design.json").decode()
    assert json.loads(design)["amendments"][0]["version"] == 2
    assert "amended once" in report
    assert "Pick <del>teh </del>odd one" in report
    for published in (report, design):
        assert "teh " in published
        assert not any(secret in published for secret in ("WRONG", "RIGHT", researcher.email))


@on_sqlite_only
def test_a_corrected_prolific_code_corrects_its_address(client, researcher):
    both = {"code": "OLD", "url": "https://app.prolific.com/submissions/complete?cc=OLD"}
    study = researcher.study(recruiter={"kind": "prolific", "endings": {"completed": both}})
    ok(amend(researcher, study, recruiter={"endings": {"completed": {"code": "NEW"}}}))
    assert (
        SimulatedWitness(client, study, external_id="a").finish()["ending"]["redirect_url"].endswith("=NEW")
    )
    assert amend(researcher, study, recruiter={"endings": {"completed": {"code": ""}}}).status_code == 409


def test_an_answer_has_the_version_under_which_its_trial_was_shown(client, researcher):
    study = researcher.study(researcher.lineups(3))
    witness = SimulatedWitness(client, study)
    witness.answer()
    on_screen = witness.step()
    ok(amend(researcher, study, texts={"prompt": "Which of the {total} stands out?"}))
    ok(witness.send(on_screen, [1]))
    assert (on_screen["version"], witness.step()["version"]) == (1, 2)
    with counted_queries() as statements:
        witness.step()
    assert not [each for each in statements if each.startswith("UPDATE")]
    witness.finish()
    SimulatedWitness(client, study).finish()

    rows = exported(researcher, study)
    assert sorted(row["study_version"] for row in rows) == ["1", "1", "2", "2", "2", "2"]
    assert "study_version" in [row["column"] for row in exported(researcher, study, "codebook.csv")]


@on_sqlite_only
def test_nobody_joins_on_a_consent_form_that_has_been_replaced(client, researcher):
    study = researcher.study(consent="Old terms")
    ok(amend(researcher, study, debrief="Thanks"))
    ok(ask_to_join(client, study, version=1))
    ok(amend(researcher, study, consent="New terms"))
    assert [ask_to_join(client, study, version=seen).status_code for seen in (1, 2, 3)] == [409, 409, 200]


@on_sqlite_only
def test_what_stored_answers_mean_is_frozen(researcher):
    first, second = researcher.lineups(2)
    study = researcher.study([first, second], target_evaluations=5, reasons=["Trend"])
    before = stored(study).design
    for field, changes in [
        ("max_picks", {"max_picks": 2}),
        ("reasons", {"reasons": ["Slope"]}),
        ("feedback", {"feedback": True}),
        ("exclusion.unfinished", {"exclusion": {"unfinished": True}}),
        ("recruiter.kind", {"recruiter": {"kind": "other"}}),
        ("target_evaluations", {"target_evaluations": 4}),
        ("lineup_ids", {"lineup_ids": [first]}),
        ("lineup_ids", {"practice_lineup_ids": researcher.lineups()}),
        ("lineup_ids", {"easy_lineup_ids": [second]}),
        ("live", {"live": True}),
    ]:
        refusal = amend(researcher, study, debrief="Thanks", **changes)
        assert (refusal.status_code, refusal.json()["field"]) == (409, field)
    for nonsense in (
        {"colour": "red"},
        {"texts": {"start.x": "a"}},
        {"texts": {"nothing": "a"}},
        {"consent": None},
    ):
        assert amend(researcher, study, **nonsense).status_code == 422
    assert (stored(study).design, history(researcher, study)) == (before, [])
    assert "Stored answers refer to these very words" in researcher.get(f"/studies/{study['id']}/design").text

    ok(amend(researcher, study, max_picks=1, reasons=["Trend"], target_evaluations=None))
    ok(researcher.api("POST", f"/studies/{study['id']}/close"))
    assert amend(researcher, study, debrief="Thanks").status_code == 409
    assert amend(researcher, study, add_lineup_ids=researcher.lineups()).status_code == 409


@on_sqlite_only
def test_a_draft_takes_any_change_and_has_no_amendments(researcher):
    a, b, c = researcher.lineups(3)
    study = researcher.study([a, b], open=False, recruiter=PROLIFIC)
    changes = {"max_picks": 2, "alpha": 0.1, "recruiter": {"kind": "none"}}
    assert ok(amend(researcher, study, lineup_ids=[c], practice_lineup_ids=[b], **changes))["version"] == 1
    draft = stored(study)
    assert (draft.design.max_picks, draft.alpha, draft.design.recruiter.endings) == (2, 0.1, {})
    assert [row["lineup"] for row in exported(researcher, study, "lineups.csv")] == [c]
    assert history(researcher, study) == []


def test_a_full_study_takes_witnesses_again_with_a_higher_target_or_more_lineups(client, researcher):
    old, new = researcher.lineups(2), researcher.lineups()
    study = researcher.study(old, target_evaluations=1)
    finished = SimulatedWitness(client, study)
    finished.finish()
    assert ask_to_join(client, study).json()["ending"]["kind"] == "full"

    ok(amend(researcher, study, target_evaluations=3))
    under_way, away = SimulatedWitness(client, study), SimulatedWitness(client, study)
    under_way.answer()
    away.answer()
    fall_silent(away)
    assert ok(amend(researcher, study, lineup_ids=old + new))["version"] == 3
    SimulatedWitness(client, study).finish()

    assert finished.step()["ending"]["kind"] == "completed"
    assert under_way.step()["total"] == away.step()["total"] == 2
    assert under_way.finish()["ending"]["kind"] == away.finish()["ending"]["kind"] == "completed"
    assert coverage() == [1, 3, 4]


@on_sqlite_only
def test_an_open_study_takes_no_lineup_that_could_not_have_opened_with_it(researcher):
    practice, twin = researcher.lineups(2, data_key="same")
    study = researcher.study(practice_lineup_ids=[practice])
    assert "same data" in amend(researcher, study, add_lineup_ids=[twin]).json()["detail"]
    assert (
        amend(researcher, researcher.study(live=True), add_lineup_ids=researcher.lineups()).status_code == 409
    )
    ok(researcher.submit(f"/studies/{study['id']}/lineups", {"lineup_ids": researcher.lineups(title="Late")}))
    assert changes_in(*history(researcher, study)) == {"lineup_ids": ("2 lineups", "3 lineups, with “Late”")}


def test_labelling_a_lineup_amends_each_of_its_studies(client, researcher):
    a, b = researcher.lineups(2)
    study, other, draft = researcher.study([a, b]), researcher.study([a]), researcher.study([a], open=False)
    SimulatedWitness(client, study).finish()

    def fingerprint():
        with db.read() as session:
            return study_results(session, stored(study)).fingerprint

    before = fingerprint()
    editor, label = colleague_of(researcher, study), f"/studies/{study['id']}/label"
    assert editor.submit(label, {"lineup_ids": a, "factor": "design", "level": "box"}).status_code == 403
    ok(editor.submit(label, {"lineup_ids": b, "factor": "design", "level": "violin"}))
    ok(amend(researcher, study, lineups={a: {"factors": {"design": "box"}, "explanation": "It is panel 7."}}))

    assert [row["design"] for row in exported(researcher, study)] == ["box", "violin"]
    assert fingerprint() != before
    assert [len(history(researcher, each)) for each in (study, other, draft)] == [2, 1, 0]
    assert changes_in(history(editor, study)[1]) == {
        "lineups.factors": ("", "design = box"),
        "lineups.explanation": (None, None),
    }
    assert amend(editor, study, lineups={researcher.lineups()[0]: {"title": "Mine"}}).status_code == 404


def test_those_who_took_part_earlier_are_turned_away(client, researcher):
    pilot = researcher.study(recruiter={"kind": "other"}, title="Secret pilot")
    SimulatedWitness(client, pilot, external_id="Ann").finish()
    SimulatedWitness(client, pilot, external_id="bob")
    endings = {"took_part": {"code": "AGAIN"}}
    study = researcher.study(recruiter={"kind": "other", "endings": endings})
    SimulatedWitness(client, study, external_id="bob")

    editor = colleague_of(researcher, study)
    ok(researcher.submit(f"/studies/{pilot['id']}/team", {"email": editor.email, "access": "viewer"}))
    assert amend(editor, study, earlier_studies=[pilot["id"]]).status_code == 404
    body = {"title": "Probe", "lineup_ids": [], "earlier_studies": [pilot["id"]]}
    assert editor.api("POST", "/studies", json=body).status_code == 404
    ok(amend(researcher, study, earlier_studies=[pilot["id"]]))

    ending = ask_to_join(client, study, external_id="ann").json()["ending"]
    assert (ending["kind"], ending["code"], count(Witness)) == ("took_part", "AGAIN", 3)
    for name in ("bob", "cy"):
        assert SimulatedWitness(client, study, external_id=name).step()["state"] == "trial"

    ok(amend(editor, study, title="Main study"))
    for page in ("design", "amendments"):
        assert "Secret pilot" not in editor.get(f"/studies/{study['id']}/{page}").text
    for maker, inherited in ((editor, []), (researcher, [pilot["id"]])):
        copy = ok(maker.api("POST", f"/studies/{study['id']}/duplicate"))
        assert stored(copy).design.earlier_studies == inherited


@on_sqlite_only
def test_codes_that_the_page_hides_are_not_in_force(client, researcher):
    study = researcher.study(open=False, consent="Agree?", recruiter=PROLIFIC)
    form = {"title": "T", "recruiter.kind": "none", "recruiter.endings.no_consent.code": "NO"}
    ok(researcher.submit(f"/studies/{study['id']}/design", form))
    ok(researcher.api("POST", f"/studies/{study['id']}/open"))
    assert ask_to_join(client, study, consent=False).json()["ending"]["code"] == ""


@on_sqlite_only
def test_the_planner_gives_the_total_and_sets_the_target(researcher):
    study = researcher.study(researcher.lineups(6), lineups_per_witness=2, target_evaluations=1)
    here = f"/studies/{study['id']}"
    html = researcher.get(f"{here}/results/plan").text
    target = int(html.partition('name="target" value="')[2].partition('"')[0])
    assert f"Recruit at least {3 * target} witnesses" in html
    assert f"Recruit at least {3 * target} witnesses" in researcher.get("/planner?lineups=6&each=2").text
    ok(researcher.submit(f"{here}/target", {"target": target}))
    assert changes_in(*history(researcher, study)) == {"target_evaluations": ("1", str(target))}
    assert "can only be raised" in researcher.get(f"{here}/results/plan?rate=95").text
