from sqlalchemy import select

from app import db
from app.witnesses.models import Answer, Trial, Witness
from tests.support.lab import SimulatedWitness, ok
from tests.support.witnesses import ask_to_join, count, coverage, fall_silent, listed

AGE = {"label": "Age", "options": ["Under 18", "Adult"], "screen_out": ["Under 18"]}
CODES = {"endings": {"completed": {"code": "DONE"}, "failed_attention": {"code": "ASLEEP"}}}


def test_refusing_consent_or_a_small_window_stores_nothing(client, researcher):
    study = researcher.study(consent="May we?", min_width=800, min_height=600)
    for not_a_yes in None, 1, "yes":
        assert ask_to_join(client, study, consent=not_a_yes).status_code == 422
    assert ask_to_join(client, study, consent=False).json()["ending"]["kind"] == "no_consent"
    assert "800 by 600" in ask_to_join(client, study, viewport={"width": 360, "height": 700}).json()["detail"]
    assert count(Witness) == 0
    ok(ask_to_join(client, study, viewport={"width": 800, "height": 600}))


def test_background_questions_come_first_and_screening_is_final(client, researcher):
    study = researcher.study(questions=[AGE, {"label": "Job", "required": False}], target_evaluations=1)
    minor = SimulatedWitness(client, study)
    assert "screen_out" not in minor.step()["questions"][0]
    assert minor.send({"trial_id": 1}, [1]).status_code == 409
    for answers in (["Adult"], ["", ""], ["Old", ""]):
        assert client.post(f"{minor.url}/background", json={"answers": answers}).status_code == 422
    for age in ("Under 18", "Adult"):
        ok(client.post(f"{minor.url}/background", json={"answers": [age, ""]}))
    assert minor.step()["ending"]["kind"] == "screened_out"
    adult = SimulatedWitness(client, study)
    ok(client.post(f"{adult.url}/background", json={"answers": ["Adult", "Nurse"]}))
    assert adult.finish()["ending"]["kind"] == "completed"


def test_practice_gives_feedback_and_a_second_try(client, researcher):
    study = researcher.study(practice_lineup_ids=researcher.lineups(2), practice_pass_mark=2)
    witness = SimulatedWitness(client, study)
    assert [witness.answer(right)["feedback"]["found"] for right in (True, False)] == [True, False]
    step = witness.step()
    assert (step["practice"], step["number"], step["total"]) == (True, 1, 2)
    assert "once more" in step["notice"]
    witness.answer(), witness.answer()
    assert "practice" not in witness.step()
    assert "feedback" not in witness.answer()
    assert witness.step()["ending"]["kind"] == "completed"


def test_one_failed_check_excludes_but_only_two_withhold_the_code(client, researcher):
    study = researcher.study(researcher.lineups(3), attention_checks=2, recruiter=CODES)

    def code_after(failures):
        witness = SimulatedWitness(client, study)
        assert "instructed_panel" not in witness.step()
        while (step := witness.step())["state"] == "trial":
            fails = "instructed_panel" in step and failures > 0
            failures -= fails
            witness.answer(not fails)
        return step["ending"]["code"]

    assert [code_after(failures) for failures in (0, 1, 2)] == ["DONE", "DONE", "ASLEEP"]
    assert [witness["state"] for witness in listed(researcher, study)] == ["finished", "excluded", "excluded"]
    assert coverage() == [1, 1, 1]


def test_one_failed_check_ends_a_study_under_five_minutes(client, researcher):
    witness = SimulatedWitness(client, researcher.study(attention_checks=1, minutes=4))
    assert witness.finish(right=False)["ending"]["kind"] == "failed_attention"


def test_easy_lineups_and_haste_exclude_without_touching_pay(client, researcher):
    rules = {"missed_easy": 1, "median_seconds": 2}
    study = researcher.study(easy_lineup_ids=researcher.lineups(), exclusion=rules, recruiter=CODES)
    for right, seconds in [(True, 5), (False, 5), (True, 1)]:
        assert SimulatedWitness(client, study).finish(right, seconds=seconds)["ending"]["code"] == "DONE"
    reasons = [witness["excluded_reason"] for witness in listed(researcher, study)]
    assert reasons == [None, "Missed 1 easy lineup", "A median of 1.0 seconds a lineup"]


def test_the_unfinished_are_excluded_until_they_return(client, researcher):
    study = researcher.study(researcher.lineups(2), exclusion={"unfinished": True})
    returning = SimulatedWitness(client, study)
    returning.answer()
    fall_silent(returning)
    SimulatedWitness(client, study).answer()
    assert listed(researcher, study)[0]["excluded_reason"] == "Left before the end"
    returning.finish()
    ok(researcher.api("POST", f"/studies/{study['id']}/close"))
    assert [witness["state"] for witness in listed(researcher, study)] == ["finished", "excluded"]
    assert coverage() == [1, 1]


def test_a_manual_exclusion_has_a_reason_frees_its_place_and_can_be_undone(client, researcher):
    study = researcher.study(target_evaluations=1)
    SimulatedWitness(client, study).finish()
    here = f"/studies/{study['id']}/witnesses/{listed(researcher, study)[0]['witness']}"
    assert researcher.submit(f"{here}/exclude", {"reason": " "}).status_code == 422
    ok(researcher.submit(f"{here}/exclude", {"reason": "Saw the data before"}))
    assert "Saw the data before" in researcher.get(here).text
    assert coverage() == [0]
    ok(researcher.submit(f"{here}/reinstate"))
    assert coverage() == [1]


def test_withdrawal_and_erasure_leave_no_answer_or_id_and_are_logged(client, researcher):
    study = researcher.study(researcher.lineups(2), names="required")
    assert ask_to_join(client, study).json()["field"] == "nickname"
    withdrawn, erased = (SimulatedWitness(client, study, external_id=name, nickname=name) for name in "AB")
    withdrawn.answer(), erased.finish()
    ok(client.post(f"{withdrawn.url}/withdraw"))
    ok(
        researcher.api(
            "DELETE", f"/studies/{study['id']}/witnesses/{listed(researcher, study)[1]['witness']}"
        )
    )
    assert (count(Answer), count(Trial), coverage()) == (0, 0, [0, 0])
    assert {(witness["external_id"], witness["nickname"]) for witness in listed(researcher, study)} == {
        (None, None)
    }
    assert withdrawn.step()["ending"]["kind"] == "withdrawn"
    assert client.get(f"{erased.url}/trial").status_code == 404
    assert ask_to_join(client, study, external_id="B", nickname="B").status_code == 409
    log = researcher.get(f"/studies/{study['id']}/team").text
    assert "<td>Withdraw<" in log
    assert "<td>Erase<" in log


def test_a_resume_link_replaces_the_lost_token(client, researcher):
    study = researcher.study(researcher.lineups(2))
    lost = SimulatedWitness(client, study)
    lost.answer()
    label = listed(researcher, study)[0]["witness"]
    html = ok(researcher.submit(f"/studies/{study['id']}/witnesses/{label}/resume-link")).text
    token = html.partition(f"{study['url']}#")[2][:32]
    assert SimulatedWitness(client, token=token).step()["number"] == 2
    assert client.get(f"{lost.url}/trial").status_code == 404


def test_students_wait_in_the_lobby_of_a_class_that_a_script_has_yet_to_open(client, researcher):
    assert ask_to_join(client, researcher.study([], live=True, open=False)).status_code == 409
    study = researcher.study(live=True, open=False)
    student = SimulatedWitness(client, study)
    assert student.step() == {"state": "waiting"}
    ok(researcher.api("POST", f"/studies/{study['id']}/open"))
    assert student.step()["state"] == "trial"


def test_the_study_is_out_of_reach_during_the_practice(client, researcher):
    study = researcher.study(practice_lineup_ids=researcher.lineups(), practice_pass_mark=1)
    witness = SimulatedWitness(client, study)
    with db.read() as session:
        main = {"trial_id": session.scalar(select(Trial.id).where(Trial.kind == "main"))}
    image, first_try = f"{witness.url}/trials/{main['trial_id']}/image", witness.step()
    for right in (False, True):
        assert client.get(image).status_code == 404
        assert witness.send(main, [1]).json()["field"] == "trial_id"
        witness.answer(right)
        assert client.get(first_try["image_url"]).status_code == 200
    assert client.get(image).status_code == 200
    assert witness.send(main, [1]).status_code == 200
