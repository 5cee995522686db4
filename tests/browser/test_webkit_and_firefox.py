"""The witness's and the student's paths in the engines of Safari and Firefox, on a phone's screen."""

import pytest

from tests.support.classes import Teacher
from tests.support.other_browsers import Phone, firefox, webkit
from tests.support.witnesses import listed


@pytest.fixture(scope="module", params=[webkit, firefox])
def phone(request, server, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("home")) as driver:
        yield Phone(driver, server.url)


def pick(phone, panel):
    phone.tap(f"Plot {panel}")
    phone.run("for (let more; (more = document.querySelector('.bar .more')); ) more.click()")


def test_a_witness_declines_then_agrees_answers_through_a_reload_and_withdraws(phone, researcher):
    age = {"label": "Age", "options": ["Under 18", "Adult"]}
    design = {"reasons": ["Outliers", "A trend"], "ask_comment": True, "shuffle_panels": False}
    study = researcher.study(consent="May we?", questions=[age], feedback=True, **design)
    phone.open(f"/join/{study['code']}")
    phone.sees("May we?")
    phone.tap("I do not agree")
    phone.sees("Nothing was stored")
    assert listed(researcher, study) == []

    phone.driver.refresh()
    phone.tap("I agree, start")
    phone.tap("Adult")
    phone.tap("Continue")
    phone.sees("Which of these 20 plots")
    boxes = phone.run(
        "return [...document.querySelectorAll('.tile')].map((tile) => tile.getBoundingClientRect())"
    )
    assert len({box["left"] for box in boxes}) == 3
    assert all(box["height"] == pytest.approx(box["width"], abs=1) and box["width"] > 100 for box in boxes)
    pick(phone, 7)
    phone.tap("A trend")
    phone.type("comment", "It leans")
    phone.driver.refresh()
    phone.tap("Enlarge")
    phone.sees("Pick this plot")
    phone.tap("Close")
    phone.tap("Confirm plot 7")
    phone.sees("You found it")
    phone.tap("Continue")
    phone.sees("Your answers are saved")
    assert [row["answered"] for row in listed(researcher, study)] == [1]

    phone.tap("Withdraw")
    phone.sees("delete your answers?")
    phone.tap("Withdraw")
    phone.sees("You have withdrawn")
    assert [row["answered"] for row in listed(researcher, study)] == [0]


def test_a_student_types_the_code_votes_and_follows_the_class(phone, researcher):
    teacher = Teacher(researcher, names="required", timer_seconds=600)
    phone.open("/join")
    phone.type("code", teacher.study["code"])
    phone.tap("Join")
    phone.type("nickname", "Zoë")
    phone.tap("Start")
    phone.sees("You are in")

    teacher.go("next")
    phone.sees("Which of these 20 plots")
    pick(phone, 7)
    phone.tap("Confirm plot 7")
    phone.sees("Your answer is in")
    phone.driver.refresh()
    phone.sees("Your answer is in")
    teacher.go("votes", "revealed")
    phone.sees("You found it")
    teacher.go("next")
    phone.sees("Thank you")
    phone.sees("Your score: 1 of 1")
    assert [(row["nickname"], row["answered"]) for row in listed(researcher, teacher.study)] == [("Zoë", 1)]
