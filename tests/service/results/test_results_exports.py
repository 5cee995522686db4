import csv
import io
import json
import pickle
import zipfile

import pytest

from app.orm import now
from app.results import large
from lineuplab.inference import load_responses, score
from lineuplab.inference.formats import p_text
from lineuplab.inference.summary import Summary
from tests.support.building import one_database
from tests.support.lab import SimulatedWitness, ok
from tests.support.witnesses import listed


def fetched(researcher, study, file):
    return ok(researcher.api("GET", f"/studies/{study['id']}/{file}"))


def table(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def scored(response, name="answers.csv"):
    return Summary.of(score(load_responses(response.content, name=name))).model_dump(mode="json")


def assert_all_agree(researcher, study):
    results = fetched(researcher, study, "results")
    assert scored(fetched(researcher, study, "responses.csv")) == results
    assert scored(fetched(researcher, study, "responses.csv?all=true")) == results
    assert scored(fetched(researcher, study, "archive.zip"), "study.zip") == results
    dashboard = researcher.get(f"/studies/{study['id']}/results").text
    for row in (*results["lineups"], *results["pools"]):
        assert f">{p_text(row['p_value'])}<" in dashboard
    return results


@pytest.fixture
def awkward_study(researcher, answered):
    """Pooled, Rorschach and smaller lineups, with every kind of answer that must not count."""
    lineups = [
        *researcher.lineups(pool_key="p", data_key="d", factors={"Picks": "=1+1", "check": "1"}),
        *researcher.lineups(pool_key="p", data_key="d", position=3, title="@SUM(A1)"),
        *researcher.lineups(position=None),
        *researcher.lineups(panels=12),
    ]
    study = researcher.study(lineups, allow_repeats=True)
    for picks in ([7], [7], [3], [3, 7, 9], []):
        answered(
            study,
            dict.fromkeys(lineups[::-1], picks),
            answer={"comment": '=cmd|"x"\n!A0', "reasons": ["a|b"]},
        )
    everything = {lineup: [7] for lineup in lineups}
    for kind in ("practice", "easy", "check"):
        answered(study, everything, kind=kind)
    answered(study, everything, preview=True)
    answered(study, everything, excluded_by="researcher", excluded_reason="Is PID123", external_id="PID123")
    return study


def test_dashboard_api_csv_and_archive_agree(researcher, awkward_study):
    results = assert_all_agree(researcher, awkward_study)
    assert [row["evaluations"] for row in results["lineups"]] == [5, 5, 5, 5]
    assert [pool["evaluations"] for pool in results["pools"]] == [5]

    ok(researcher.submit(f"/studies/{awkward_study['id']}/results/alpha", {"alpha": "0,123456789"}))
    results = assert_all_agree(researcher, awkward_study)
    assert (results["alpha_source"], results["lineups"][0]["alpha"]) == ("set", 0.123456789)
    assert "α = 0.123456789, set by the researcher" in fetched(researcher, awkward_study, "report.html").text


def test_tables_are_inert_described_and_logged(researcher, awkward_study):
    described = {
        (row["file"], row["column"]) for row in table(fetched(researcher, awkward_study, "codebook.csv"))
    }
    for address, file in (("responses", "answers"), ("witnesses", "witnesses"), ("lineups", "lineups")):
        rows = table(fetched(researcher, awkward_study, f"{address}.csv"))
        assert {(f"{file}.csv", column) for column in rows[0]} == {
            each for each in described if file in each[0]
        }
        assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@"))]
    assert researcher.get(f"/studies/{awkward_study['id']}/team").text.count("<td>Export<") == 4


def test_the_archive_has_images_and_no_recruiter_ids(researcher, awkward_study):
    archive = zipfile.ZipFile(io.BytesIO(fetched(researcher, awkward_study, "archive.zip").content))
    first = json.loads(archive.read("design.json"))["lineups"][0]["id"]
    seen = researcher.get(f"/studies/{awkward_study['id']}/lineups/{first}/image").content
    assert archive.read(f"images/{first}.png") == seen
    assert not [name for name in archive.namelist() if b"PID123" in archive.read(name)]


def test_every_table_starts_with_one_byte_order_mark(researcher, awkward_study):
    archive = zipfile.ZipFile(io.BytesIO(fetched(researcher, awkward_study, "archive.zip").content))
    files = [archive.read(name) for name in archive.namelist() if name.endswith(".csv")]
    for name in ("responses", "witnesses", "lineups", "codebook"):
        files.append(fetched(researcher, awkward_study, f"{name}.csv").content)
    files.append(researcher.get(f"/studies/{awkward_study['id']}/roster.csv").content)
    assert {file.decode().rfind("\ufeff") for file in files} == {0}


def upload(researcher, text, **fields):
    return researcher.submit("/results/upload", fields, files={"file": ("pilot.csv", text.encode())})


def test_uploaded_ids_that_look_like_formulas_stay_apart(researcher):
    text = (
        "Lineup;Witness;Picks;True_Panel;Panels;=design;prolific;seconds\n"
        "=1+1;-PID1;3;3;20;a;PID1;1,5\n=1+1;@PID2;3 4;3;20;a;PID2;2,5\n"
        "''=1+1;-PID1;;5;20;+b;PID1;3\n007;-PID1;2;;9;a;PID1;4\n7;-PID1;2;2;9;a;PID1;5\n"
    )
    study = {"id": ok(upload(researcher, text)).headers["Location"].split("/")[2]}
    results = assert_all_agree(researcher, study)
    assert [row["lineup"] for row in results["lineups"]] == ["007", "7", "'=1+1", "=1+1"]
    ok(researcher.api("PUT", f"/studies/{study['id']}/alpha", json={"alpha": 2}))
    assert assert_all_agree(researcher, study)["lineups"][0]["alpha"] == 2

    for path in ("/checks", "/designs", "/plan", "/export", "/lineups/1", "/lineups/2"):
        ok(researcher.get(f"/studies/{study['id']}/results{path}"))
    assert "collected elsewhere" in fetched(researcher, study, "report.html").text
    assert table(fetched(researcher, study, "witnesses.csv"))[1]["median_seconds"] == "2.5"
    archive = zipfile.ZipFile(io.BytesIO(fetched(researcher, study, "archive.zip").content))
    assert not [name for name in archive.namelist() if b"PID" in archive.read(name)]


def test_an_export_keeps_its_titles_and_its_marked_rows_through_an_upload(researcher, awkward_study):
    exported = fetched(researcher, awkward_study, "responses.csv?all=true")
    assert "@SUM(A1)" in load_responses(exported.content, name="a.csv").titles.values()
    here = ok(upload(researcher, exported.text)).headers["Location"]
    study = {"id": here.split("/")[2]}
    assert_all_agree(researcher, study)
    marked = "4 rows marked “practice”, 8 rows marked “check”, "
    marked += "4 rows marked “preview” and 4 rows marked “excluded”"
    page = researcher.get(here).text
    assert f"Not counted: {marked}" in page
    assert ">@SUM(A1)</a>" in page
    assert f"We did not count {marked}." in fetched(researcher, study, "report.html").text
    archived = load_responses(fetched(researcher, study, "archive.zip").content, name="a.zip").set_aside
    assert str(archived) == marked
    assert archived.rows["witness"].str.fullmatch(r"w\d+").all()
    files = ("responses.csv", "responses.csv?all=true")
    assert [len(table(fetched(researcher, study, file))) for file in files] == [20, 40]


@pytest.mark.parametrize("alphas", [[2, 2], [2, 3]])
def test_an_empty_alpha_sets_the_files_aside_until_it_is_asked_for_again(researcher, alphas):
    text = "lineup,witness,picks,true_panel,panels,fixed_alpha\na,1,3,3,20,{}\nb,1,3,3,20,{}".format(*alphas)
    here = ok(upload(researcher, text)).headers["Location"]

    def in_force():
        return [row["alpha"] for row in assert_all_agree(researcher, {"id": here.split("/")[2]})["lineups"]]

    assert in_force() == alphas
    assert "comes from the uploaded file" in researcher.get(f"{here}/checks").text
    ok(researcher.submit(f"{here}/alpha", {"alpha": ""}))
    assert in_force() == [0.2, 0.2]
    assert 'name="from_file"' in researcher.get(f"{here}/checks").text
    ok(researcher.submit(f"{here}/alpha", {"alpha": "5", "from_file": "true"}))
    assert in_force() == alphas
    collected = f"/studies/{researcher.study()['id']}/results/alpha"
    assert researcher.submit(collected, {"from_file": "true"}).status_code == 409


def test_a_bad_upload_names_its_row_and_stores_nothing(researcher):
    refusal = upload(researcher, "lineup,witness,picks,true_panel,panels\na,1,3,3,20\na,2,33,3,20\n").json()
    assert refusal == {"detail": "Row 3: picks holds 33, but lineup 'a' has only 20 panels.", "field": "file"}
    assert ok(researcher.api("GET", "/studies")) == []


@pytest.mark.parametrize("installation", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    "values",
    [("0", "1e99", "1e-99"), ("-5", "0", "0.0"), ("1", "1.0", ""), ("<b>", "NA", "inf"), ("0", "0", "7")],
)
def test_odd_values_in_optional_columns_break_no_page(researcher, values):
    optional = "seconds,order,confidence,reasons,comment,screen_true_panel,conventional_power"
    lines = [f"lineup,witness,picks,true_panel,panels,effect_size,{optional}"]
    for lineup, effect in enumerate(values):
        for witness, value in enumerate(values):
            lines.append(
                f"{lineup},{witness},{1 + witness % 2},1,2,{effect}" + f",{value}" * 6 + f",{effect}"
            )
    here = ok(upload(researcher, "\n".join(lines))).headers["Location"]
    ok(researcher.submit(f"{here}/designs", {"factor": "effect_size"}))
    for path in ("", "/checks", "/designs", "/lineups/1"):
        assert "Lineups" in ok(researcher.get(here + path)).text
    assert "Methods" in fetched(researcher, {"id": here.split("/")[2]}, "report.html").text


@pytest.mark.parametrize("installation", ["sqlite"], indirect=True)
def test_the_methods_say_how_the_study_was_run(researcher, answered):
    (drawn,) = researcher.lineups(spec={"null": {"kind": "permute"}, "plot": {"kind": "scatter"}})
    (uncut,) = researcher.lineups(panels=2, position=1, regions=[[0, 0, 0.5, 1], [0.5, 0, 0.5, 1]])
    recruiter = {"kind": "prolific", "endings": {"completed": {"code": "C"}}}
    design = {"recruiter": recruiter, "consent": "Agree?", "attention_checks": 2}
    study = researcher.study([drawn, uncut], open=False, **design)
    overview = researcher.get(f"/studies/{study['id']}").text
    assert "their submission: no consent, failed attention checks." in overview

    for panel in (1, 2, 3):
        answered(study, {drawn: [panel], uncut: [1]})
    answered(study, {drawn: [7]}, excluded_by="researcher", excluded_reason="A colleague")
    report = " ".join(fetched(researcher, study, "report.html").text.split())
    for sentence in (
        "Plots: scatter plot, in 1 lineup. Decoys: shuffle (permutation), in 1 lineup.",
        "recruited through Prolific. Each agreed to a consent form",
        "shuffled for each witness, except in 1 lineup shown as whole images.",
        "2 instructed attention checks. Failing 1 excluded a witness.",
        "We excluded 1 further witness by our own decision.",
        "estimate of α has no upper limit",
    ):
        assert sentence in report
    assert report.count("data:image/webp") == 2
    assert 'class="real"' not in report
    assert 'class="count"' not in report


def test_the_report_shows_no_two_hidden_lineups_of_the_same_data(researcher, answered):
    lineups = researcher.lineups(2, data_key="d")
    study = researcher.study(lineups)
    answered(study, {lineup: [7] for lineup in lineups})
    assert "data:image/webp" not in fetched(researcher, study, "report.html").text


@pytest.mark.parametrize(
    ("minutes", "rule", "failures", "reason"),
    [
        (10, 1, 1, "Failed 1 attention check"),
        (10, 2, 2, "Failed 2 attention checks"),
        (10, 3, 2, "Failed the attention checks"),
        (4, None, 1, "Failed the attention checks"),
    ],
)
def test_the_methods_state_the_rule_that_excludes(client, researcher, minutes, rule, failures, reason):
    study = researcher.study(minutes=minutes, attention_checks=3, exclusion={"failed_checks": rule})
    SimulatedWitness(client, study).finish()
    careless = SimulatedWitness(client, study)
    careless.answer()
    for _ in range(failures):
        assert listed(researcher, study)[1]["excluded_reason"] is None
        careless.answer(right=False)
    assert listed(researcher, study)[1]["excluded_reason"] == reason
    methods = " ".join(fetched(researcher, study, "report.html").text.split())
    assert f"Failing {failures} excluded a witness." in methods
    assert "We excluded 1 further witness by rules fixed before the study opened." in methods


def refuse_here(*args, **kwargs):
    raise AssertionError("This ran in the web process.")


def test_a_large_study_is_worked_out_in_another_process(researcher, awkward_study, monkeypatch):
    def archived():
        archive = zipfile.ZipFile(io.BytesIO(fetched(researcher, awkward_study, "archive.zip").content))
        return {name: archive.read(name) for name in archive.namelist()}

    expected = archived()
    monkeypatch.setattr(large, "MANY_ANSWERS", 1)
    monkeypatch.setattr("app.results.service.score_responses", refuse_here)
    assert archived() == expected


@one_database
def test_results_are_the_same_after_the_way_to_another_process_and_back(
    researcher, awkward_study, monkeypatch
):
    exported = fetched(researcher, awkward_study, "responses.csv?all=true").text
    uploaded = ok(upload(researcher, exported)).headers["Location"].split("/")[2]
    files = ("results", "responses.csv", "witnesses.csv", "lineups.csv", "codebook.csv", "report.html")
    sent, moment = [], now()

    def everything():
        responses = []
        for study in awkward_study["id"], uploaded:
            responses += [researcher.api("GET", f"/studies/{study}/{file}") for file in files]
            responses += [researcher.get(f"/studies/{study}/results{page}") for page in ("", "/checks")]
        return [response.raise_for_status().text for response in responses]

    def pickled(job):
        sent.append(job)
        return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(job))()))

    monkeypatch.setattr("app.results.report.now", lambda: moment)
    monkeypatch.setattr(large, "apart", pickled)
    expected = everything()
    assert not sent
    monkeypatch.setattr(large, "MANY_ANSWERS", 1)
    assert everything() == expected
    assert len(sent) == len(expected)


@one_database
def test_a_large_file_of_answers_is_parsed_in_another_process(researcher, monkeypatch):
    monkeypatch.setattr("app.results.uploads.load_responses", refuse_here)
    text = "lineup,witness,picks,true_panel,panels,comment\n"
    text += "".join(f"a,w{n},3,3,20,{'x' * 900}\n" for n in range(100))
    study = {"id": ok(upload(researcher, text)).headers["Location"].split("/")[2]}
    assert fetched(researcher, study, "results")["lineups"][0]["detections"] == 100
    refusal = upload(researcher, text + "a,last,33,3,20,x\n").json()
    assert (refusal["field"], "Row 102" in refusal["detail"]) == ("file", True)
