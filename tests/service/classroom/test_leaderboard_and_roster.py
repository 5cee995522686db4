import csv
import io
import re

import pytest

from app import db
from app.classroom.notes import notes_for
from app.witnesses.models import Witness
from tests.support.classes import Teacher, on_sqlite_only, told
from tests.support.lab import SimulatedWitness, ok


def revealed_class(client, researcher, votes, **lineup):
    """`votes` are pairs of a name and picks. The real panel is 7."""
    teacher = Teacher(
        researcher, researcher.lineups(**lineup), leaderboard=True, names="optional", max_picks=2
    )
    students = [SimulatedWitness(client, teacher.study, nickname=name) for name, _ in votes]
    teacher.go("next")
    for student, (_, picks) in zip(students, votes, strict=True):
        ok(student.send(student.step(), picks))
    teacher.go("revealed")
    return teacher, students


def words(html):
    return " ".join(re.sub(r"<[^>]+>", " ", html).split())


def board(teacher):
    leaders = re.search(r'(?s)class="leaders".*?</section>', teacher.screen()["html"])[0]
    return [words(line) for line in re.findall(r"(?s)<li.*?</li>", leaders)]


def roster(teacher):
    text = teacher.researcher.get(f"{teacher.path}/roster.csv").content.decode("utf-8-sig")
    return {row["name"]: row for row in csv.DictReader(io.StringIO(text))}


def test_the_leaderboard_has_the_phones_places_and_counts_the_ties_that_it_cuts(client, researcher):
    halves = [(name, [7, 2]) for name in (None, "Ada", "Bo", "Cy")]
    teacher, students = revealed_class(client, researcher, [(None, [7]), *halves, ("Di", [3])])
    assert [told(student)["place"] for student in students] == [1, 2, 2, 2, 2, None]
    assert board(teacher) == ["1. No name 1", "2. Ada 0.5 ×", "2. Bo 0.5 ×", "and 2 more"]
    teacher.go("next")
    assert board(teacher)[3:] == ["2. Cy 0.5 ×", "and 1 more"]


def test_a_removed_name_keeps_its_line_and_can_be_put_back_until_its_student_leaves(client, researcher):
    teacher, students = revealed_class(client, researcher, [("Ada", [7]), ("Bo", [7])])
    label = roster(teacher)["Ada"]["witness"]

    def press_twice(action):
        for _ in range(2):
            ok(researcher.submit(f"{teacher.path}/roster/{label}/{action}-name"))

    key = teacher.screen()["key"]
    press_twice("remove")
    assert board(teacher) == ["1. No name 1 Undo", "1. Bo 1 ×"]
    assert "Ada" not in teacher.screen(key=key)["html"]
    assert list(roster(teacher)) == ["", "Bo"]
    press_twice("restore")
    assert board(teacher) == ["1. Ada 1 ×", "1. Bo 1 ×"]

    press_twice("remove")
    ok(client.post(f"{students[0].url}/withdraw"))
    press_twice("restore")
    with db.read() as session:
        left = session.query(Witness).filter_by(label=label).one()
    assert (left.nickname, left.removed_nickname) == (None, None)


def test_an_excluded_student_is_marked_and_has_no_place(client, researcher):
    teacher, (ada, bo) = revealed_class(client, researcher, [("Ada", [7]), ("Bo", [7, 1])])
    label = roster(teacher)["Ada"]["witness"]
    ok(researcher.api("PUT", f"{teacher.path}/witnesses/{label}/exclusion", json={"reason": "A test"}))
    marks = {name: (row["points"], row["excluded"]) for name, row in roster(teacher).items()}
    assert marks == {"Ada": ("", "1"), "Bo": ("0.5", "0")}
    assert "Ada 1 of 1 Excluded" in words(researcher.get(f"{teacher.path}/roster").text)
    assert board(teacher) == ["1. Bo 0.5 ×"]
    assert [(told(each)["points"], told(each)["place"]) for each in (ada, bo)] == [(1, None), (0.5, 1)]


@on_sqlite_only
def test_the_reveal_keeps_its_question_and_gives_a_tiny_p_value_plainly(client, researcher):
    told_of = {"question": "Is it <normal>?", "explanation": "It is."}
    teacher, _ = revealed_class(client, researcher, [(None, [7])] * 14, **told_of)
    for layout in "slide", "remote":
        screen = words(teacher.screen(layout=layout)["html"])
        assert "Is it &lt;normal&gt;? It is." in screen
    ok(researcher.api("PUT", f"{teacher.path}/alpha", json={"alpha": 5}))
    assert "p &lt; 0.0001" in teacher.screen()["html"]
    assert "Leaderboard" not in teacher.screen()["html"]
    teacher.go("next")
    assert "p &lt; 0.0001" in teacher.screen()["html"]
    dashboard = researcher.get(f"{teacher.path}/results").text
    assert "10⁻" in dashboard
    assert not re.search(r"\de-\d", words(dashboard))


@pytest.mark.parametrize(
    ("notes", "own"),
    [
        ("Intro\n## Curve\nA\n### After\nB\n## End\nC", "## Curve\nA\n### After\nB"),
        ("## Rounds\r\n### curve ###\r\nA\r\n### Other\r\nB", "### curve ###\nA"),
        ("# **Curve**\nA\n## Fan\nB", "# **Curve**\nA"),
        ("Curve\n---\n```\n# R code\n```\n# End", "Curve\n---\n```\n# R code\n```"),
        ("## Curves\nA", ""),
    ],
)
def test_a_rounds_notes_run_to_the_next_heading_of_their_rank(notes, own):
    found, rest = notes_for(notes, "Curve", ["Curve", "Fan"])
    assert found == own
    assert sorted(found.splitlines() + rest.splitlines()) == sorted(notes.splitlines())
