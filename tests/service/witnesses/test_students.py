"""One student is one witness."""

import pytest

from tests.support.lab import SimulatedWitness, ok
from tests.support.witnesses import ask_to_join, listed

HOMEWORK = {"feedback": True, "names": "required"}


def identity(student):
    return ok(student.client.get(f"{student.url}/identity"))


def move(client, study, device_code):
    return client.post(f"/api/v1/join/{study['code']}/move", json={"device_code": device_code})


@pytest.mark.parametrize("design", [HOMEWORK, {"live": True, "names": "optional"}])
def test_a_student_on_two_devices_is_listed_once(client, researcher, design):
    study = researcher.study(researcher.lineups(2), **design)
    phone = SimulatedWitness(client, study, nickname="Zoë Li")
    phone.answer()
    refusal = ask_to_join(client, study, nickname="li,  ZOE", unique_name=True)
    assert (refusal.status_code, refusal.json()["field"]) == (409, "nickname")
    code = identity(phone)["device_code"]
    assert move(client, researcher.study(**design), code).status_code == 404
    laptop = SimulatedWitness(client, token=ok(move(client, study, f" {code.lower()}"))["token"])
    assert identity(laptop)["nickname"] == "Zoë Li"
    assert [row["answered"] for row in listed(researcher, study)] == [1]
    assert client.get(f"{phone.url}/trial").status_code == move(client, study, code).status_code == 404


def test_guessing_device_codes_is_slowed(client, researcher):
    study = researcher.study(live=True)
    SimulatedWitness(client, study)
    assert [move(client, study, "").status_code for _ in range(21)] == [404] * 20 + [429]


@pytest.mark.parametrize("arrival", [{}, {"external_id": "s1"}])
def test_a_student_who_withdraws_from_a_class_can_rejoin(client, researcher, arrival):
    study = researcher.study(live=True, names="required")
    arrival = {"nickname": "Ada", "unique_name": True, **arrival}
    student = SimulatedWitness(client, study, **arrival)
    student.answer()
    assert identity(student)["has_voted"]
    ok(client.post(f"{student.url}/withdraw"))
    SimulatedWitness(client, study, **arrival).answer()
    assert [row["answered"] for row in listed(researcher, study)] == [0, 1]


def test_homework_cannot_be_started_again_after_its_answers_until_the_teacher_erases(client, researcher):
    study = researcher.study(researcher.lineups(2), **HOMEWORK)
    ok(client.post(f"{SimulatedWitness(client, study, nickname='Ada').url}/withdraw"))
    student = SimulatedWitness(client, study, nickname="Ada")
    student.answer()
    for _ in range(2):
        ok(client.post(f"{student.url}/withdraw"))
    assert "cannot start again" in ask_to_join(client, study, nickname="ada").json()["detail"]
    assert {row["nickname"] for row in listed(researcher, study)} == {None}
    here = f"/studies/{study['id']}/witnesses/{identity(student)['pseudonym']}"
    assert "Erase the hash" in researcher.get(here).text
    ok(researcher.submit(f"{here}/erase"))
    ok(ask_to_join(client, study, nickname="Ada"))


def test_only_homework_ends_with_a_score(client, researcher):
    lineups = researcher.lineups(3)
    study = researcher.study(lineups, max_picks=2, shuffle_panels=False, **HOMEWORK)
    student = SimulatedWitness(client, study, nickname="Ada")
    for picks in ([7], [7, 8], [1]):
        ok(student.send(student.step(), picks))
    assert student.step()["score"] == {"points": 1.5, "possible": 3}
    assert "score" not in SimulatedWitness(client, researcher.study()).finish()
