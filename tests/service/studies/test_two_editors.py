from tests.support.amending import amend, colleague_of, stored
from tests.support.building import FormIn
from tests.support.classes import on_sqlite_only
from tests.support.lab import ok


def test_two_editors_lose_nothing_to_each_other(researcher):
    study = researcher.study(open=False, consent="Old", debrief="Old")
    path = f"/studies/{study['id']}/design"
    other = colleague_of(researcher, study)
    loaded = {"title": "A study", "consent": "Old", "debrief": "Old"}
    loaded["seen"] = FormIn(researcher.get(path).text).fields["seen"]

    ok(other.submit(path, loaded | {"consent": "Theirs", "texts.start": "Go"}))
    ok(researcher.submit(path, loaded | {"debrief": "Mine", "texts.start": ""}))
    design = stored(study).design
    assert (design.consent, design.debrief, design.texts) == ("Theirs", "Mine", {"start": "Go"})

    clash = researcher.submit(path, loaded | {"consent": "Mine"})
    assert (clash.status_code, clash.json()["field"]) == (409, "consent")
    assert "Consent form: “Theirs”" in clash.json()["detail"]
    ok(researcher.submit(path, loaded | {"consent": "Mine"} | clash.json()["hidden"]))
    assert stored(study).design == design.model_copy(update={"consent": "Mine"})


@on_sqlite_only
def test_a_clash_in_a_long_text_quotes_where_it_differs(researcher):
    terms = " ".join(f"term{number}" for number in range(2000))
    study = researcher.study(consent=terms)
    path = f"/studies/{study['id']}/design"
    loaded = {"title": "A study", "seen": FormIn(researcher.get(path).text).fields["seen"]}
    ok(amend(researcher, study, consent=terms.replace("term1500", "theirs")))
    clash = researcher.submit(path, loaded | {"consent": terms.replace("term9 ", "mine ")})
    assert "term1499 theirs term1501" in clash.json()["detail"]


@on_sqlite_only
def test_a_lineups_form_keeps_what_an_editor_labelled_meanwhile(researcher):
    [lineup] = researcher.lineups()
    study = researcher.study([lineup])
    seen = FormIn(researcher.get(f"/lineups/{lineup}").text).fields["seen"]
    editor, theirs = colleague_of(researcher, study), f"/studies/{study['id']}/lineups/{lineup}"
    assert theirs in editor.get(f"/studies/{study['id']}").text
    ok(
        editor.submit(
            theirs,
            FormIn(ok(editor.get(theirs)).text).fields | {"factors": "n = 50", "explanation": "Panel 7"},
        )
    )
    path = f"/lineups/{lineup}/details"
    clash = researcher.submit(path, {"seen": seen, "factors": "n = 5", "explanation": "Mine"}).json()[
        "detail"
    ]
    assert "Explanation: hidden from you\nFactors: “n = 50”" in clash
    ok(researcher.submit(path, {"seen": seen, "title": "Renamed", "factors": ""}))
    state = ok(researcher.api("GET", f"/lineups/{lineup}"))
    assert (state["title"], state["factors"]) == ("Renamed", {"n": "50"})


@on_sqlite_only
def test_a_colleagues_alpha_is_not_overwritten_unseen(researcher):
    study = researcher.study()
    here = f"/studies/{study['id']}/results"
    seen = FormIn(researcher.get(f"{here}/checks").text).fields["seen"]
    ok(amend(researcher, study, alpha=0.1))
    assert "α: “0.1”" in researcher.submit(f"{here}/alpha", {"seen": seen, "alpha": "0.3"}).json()["detail"]
    ok(researcher.submit(f"{here}/alpha", {"seen": seen, "alpha": ""}))
    assert stored(study).alpha == 0.1
