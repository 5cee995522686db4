import io
import json
import re
import zipfile
from pathlib import Path

from app import db
from app.studies import transitions
from app.studies.design import Design
from app.studies.models import Study
from app.studies.service import lineups_of
from tests.support.lab import Researcher, SimulatedWitness, ok

DESIGN_FORM = {
    "title": "Residuals",
    "lineups_per_witness": "2",
    "target_evaluations": "",
    "shuffle_panels": ["false", "true"],
    "allow_cannot_tell": "false",
    "reasons": "Trend\r\n\r\n Outliers ",
    "questions.0.label": "Age",
    "questions.0.options": "Under 18\nAdult",
    "questions.0.screen_out": "Under 18",
    "questions.1.label": "",
    "exclusion.failed_checks": "",
    "recruiter.endings.completed.code": "C1",
    "texts.reasons": "Warum?",
    "texts.start": "",
}


def stored(study_id):
    with db.read() as session:
        study = session.get(Study, study_id)
        return study, [(entry.lineup, entry.role) for entry in lineups_of(session, study)]


def test_the_design_form_is_saved_and_duplicated(researcher):
    study = researcher.study(open=False)
    here = f"/studies/{study['id']}"
    ok(researcher.submit(f"{here}/design", DESIGN_FORM))
    assert stored(study["id"])[0].design == Design(
        lineups_per_witness=2,
        reasons=["Trend", "Outliers"],
        questions=[{"label": "Age", "options": ["Under 18", "Adult"], "screen_out": ["Under 18"]}],
        exclusion={"failed_checks": None},
        recruiter={"endings": {"completed": {"code": "C1"}}},
        texts={"reasons": "Warum?"},
    )
    ok(researcher.submit(f"{here}/open"))
    assert researcher.submit(f"{here}/design", DESIGN_FORM | {"reasons": "Trend"}).status_code == 409
    copy = ok(researcher.api("POST", f"{here}/duplicate"))
    assert (copy["status"], stored(copy["id"])[0].design) == ("draft", stored(study["id"])[0].design)
    assert copy["code"] != study["code"]


def test_a_bad_design_names_its_field(researcher):
    study = researcher.study(open=False)
    for field, value in [
        ("practice_tries", "1"),
        ("recruiter.endings.completed.url", "javascript:alert(1)"),
        ("confidence", "Sure\nSure"),
    ]:
        response = researcher.submit(f"/studies/{study['id']}/design", {"title": "T", field: value})
        assert (response.status_code, response.json()["field"]) == (422, field)
    response = researcher.submit(
        f"/studies/{study['id']}/design", {"title": "T", "texts.prompt_check": "Pick!"}
    )
    assert "must keep {panel}" in response.json()["detail"]


def test_a_study_that_could_not_run_does_not_open(researcher):
    same_data = researcher.lineups(2, data_key="same")
    for lineups, fields, cause in [
        ([], {}, "at least one lineup"),
        (same_data[:1], {"practice_lineup_ids": same_data[1:]}, "same data"),
        (None, {"practice_lineup_ids": researcher.lineups(position=None)}, "no real panel"),
        (None, {"practice_pass_mark": 1}, "pass mark"),
        (None, {"recruiter": {"kind": "prolific"}}, "completion code"),
    ]:
        study = researcher.study(lineups, open=False, **fields)
        response = researcher.api("POST", f"/studies/{study['id']}/open")
        assert response.status_code == 409
        assert cause in response.json()["detail"]


def test_someone_elses_lineup_makes_no_study(client, researcher):
    body = {"title": "T", "lineup_ids": researcher.lineups() + Researcher(client).lineups()}
    assert researcher.api("POST", "/studies", json=body).status_code == 404
    assert ok(researcher.api("GET", "/studies")) == []


def test_lineups_move_change_role_and_leave(researcher):
    a, b, c, d = researcher.lineups(4)
    study = researcher.study([a, b, c, d], open=False)
    for chosen, action in [([c, d], "up"), ([a], "down"), ([b], "practice"), ([d], "remove")]:
        ok(researcher.submit(f"/studies/{study['id']}/arrange", {"lineup_ids": chosen, "action": action}))
    assert [(lineup.id, role) for lineup, role in stored(study["id"])[1]] == [
        (c, "main"),
        (a, "main"),
        (b, "practice"),
    ]


def test_an_exported_study_imports_whole(client, researcher):
    lineups = researcher.lineups(2, position=5, factors={"plot": "qq"}, pool_key="p", panel_data=b"values")
    practice = researcher.lineups(panels=4, position=2)
    study = researcher.study(lineups, practice_lineup_ids=practice, consent="Agree?", alpha=0.1)
    exported = ok(researcher.api("GET", f"/studies/{study['id']}/export")).content
    colleague = Researcher(client)
    copy = ok(colleague.api("POST", "/studies/import", files={"file": exported}))

    def contents(archive):
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            return {name: opened.read(name) for name in opened.namelist()}

    assert contents(colleague.api("GET", f"/studies/{copy['id']}/export").content) == contents(exported)
    assert [(lineup.position, role) for lineup, role in stored(copy["id"])[1]] == [
        (5, "main"),
        (5, "main"),
        (2, "practice"),
    ]
    ok(colleague.api("POST", f"/studies/{copy['id']}/open"))
    assert SimulatedWitness(client, copy).finish()["ending"]["kind"] == "completed"
    assert "answer key" in researcher.get(f"/studies/{study['id']}/team").text


def test_a_damaged_study_file_stores_nothing(client, researcher):
    exported = researcher.api("GET", f"/studies/{researcher.study()['id']}/export").content
    with zipfile.ZipFile(io.BytesIO(exported)) as archive:
        manifest, image = archive.read("study.json"), archive.read("1.png")
    wrong_key = json.loads(manifest)
    wrong_key["lineups"][0]["lineup"]["position"] = 21

    def zipped(members):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return buffer.getvalue()

    colleague = Researcher(client)
    for content, cause in [
        (exported[:200], "not a whole study file"),
        (zipped({"study.json": manifest}), "1.png"),
        (zipped({"study.json": manifest, "1.png": image[:60]}), "damaged"),
        (zipped({"study.json": json.dumps(wrong_key), "1.png": image}), "real position"),
    ]:
        assert cause in colleague.api("POST", "/studies/import", files={"file": content}).json()["detail"]
    assert ok(colleague.api("GET", "/studies")) == []


def test_colleagues_get_the_access_that_the_owner_gave(client, researcher):
    study = researcher.study(recruiter={"kind": "other"})
    here = f"/studies/{study['id']}"
    SimulatedWitness(client, study, external_id="person-41")
    colleague = Researcher(client)
    for access, may_read, may_edit in [("viewer", 200, 403), ("editor", 200, 200), ("none", 404, 404)]:
        ok(researcher.submit(f"{here}/team", {"email": colleague.email, "access": access}))
        listing = colleague.get(f"{here}/witnesses")
        assert (listing.status_code, colleague.submit(f"{here}/open").status_code) == (may_read, may_edit)
        assert ("person-41" in listing.text) == (access == "editor")
        assert colleague.submit(
            f"{here}/team", {"email": colleague.email, "access": "editor"}
        ).is_client_error


def test_deleting_answers_takes_closing_and_the_code(client, researcher):
    study = researcher.study()
    here = f"/studies/{study['id']}"
    SimulatedWitness(client, study).finish()
    assert researcher.submit(f"{here}/delete", {"code": study["code"]}).status_code == 409
    ok(researcher.submit(f"{here}/close"))
    assert researcher.submit(f"{here}/delete").status_code == 422
    ok(researcher.submit(f"{here}/delete", {"code": study["code"].lower()}))
    assert researcher.get(here).status_code == 404


def test_researchers_text_stays_text(client, researcher):
    markup = "<script>alert(1)</script> [x](javascript:alert(1)) ![i](https://example.org/i.png) **bold**"
    study = researcher.study(title=markup, consent=markup, texts={"start": "</script><b>"})
    for html in (client.get(study["url"]).text, researcher.get(f"/studies/{study['id']}/design").text):
        assert not any(live in html for live in ("<script>alert", 'href="javascript', 'src="https', "<b>"))
    assert "<strong>bold</strong>" in client.get(study["url"]).text


def test_one_module_writes_a_studys_status_and_stage():
    written = re.compile(
        r"study\.(status|stage\w*|revealed_count|(voting_ends|clock_ran|votes_closed)_at)\b[\w., ]* \+?= "
    )
    source = Path(transitions.__file__).parents[1]
    writers = [path.name for path in source.rglob("*.py") if written.search(path.read_text("utf-8"))]
    assert writers == ["transitions.py"]
