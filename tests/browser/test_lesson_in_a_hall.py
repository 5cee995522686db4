"""A lesson with a projector, the teacher's phone and several students' phones."""

import re

from playwright.sync_api import expect

from app.studies.clock import Delivery
from app.witnesses import answers
from app.witnesses.schemas import NewAnswer
from tests.support.browsing import assert_accessible, pick
from tests.support.classes import Teacher, arrived_together
from tests.support.lab import SimulatedWitness, marked_sheet, ok

# Keeps the text of everything that a page is sent, streams included.
OVERHEAR = """
window.heard = "";
const plainFetch = window.fetch;
window.fetch = async (...request) => {
  const response = await plainFetch(...request);
  if (!response.headers.get("Content-Type")?.startsWith("image/")) {
    const write = (text) => { window.heard += text; };
    const text = response.clone().body.pipeThrough(new TextDecoderStream());
    text.pipeTo(new WritableStream({ write })).catch(() => {});
  }
  return response;
};
"""
TALLIES = ("tallies", "panel-tally")
ANSWER = ("real_panel", 'real=\\"', "shows the real data", "It bends", "projector/real")


def overheard(pages, path, **options):
    page = pages.open(**options)
    page.add_init_script(OVERHEAR)
    page.goto(path)
    return page


def seat(pages, teacher, name=None):
    phone = overheard(pages, f"/join/{teacher.study['code']}", phone=True, device_scale_factor=1)
    if name:
        phone.get_by_label("Your name").fill(name)
    phone.get_by_role("button", name="Start").click()
    return phone


def secrets_known_to(screens, secrets):
    known = "".join(page.evaluate("heard + document.querySelector('main').innerHTML") for page in screens)
    return {secret for secret in secrets if secret in known}


def heading(page, text):
    expect(page.get_by_role("heading", level=1).first).to_contain_text(text)


def click_on(projector, stage, presses=1):
    expect(projector.locator("#move")).to_be_enabled()
    for _ in range(presses):
        projector.keyboard.press("PageDown")
    expect(projector.locator(".slide")).to_have_attribute("data-stage", stage)


def assert_fits_a_hall(projector):
    for width, height in (1024, 768), (1280, 720):
        projector.set_viewport_size({"width": width, "height": height})
        outside = """[...document.querySelectorAll(".slide :is(h1, p, .panel, img.qr, .explained img, svg)")]
            .filter((part) => part.getBoundingClientRect().bottom > innerHeight
                || part.getBoundingClientRect().right > innerWidth).map((part) => part.outerHTML)"""
        assert projector.evaluate(outside) == []


def test_a_lesson_keeps_tallies_and_the_real_position_until_their_stage(pages, client, researcher):
    explained = marked_sheet(20, 7, 80).png()
    texts = {"title": "Curve", "question": "Is it straight?", "explanation": "It bends."}
    lineup_ids = researcher.lineups(explained_image=explained, **texts)
    lineup_ids += researcher.lineups(position=None)
    notes = "## Curve\nAsk who is sure."
    teacher = Teacher(researcher, lineup_ids, leaderboard=True, names="optional", teacher_notes=notes)
    projector = overheard(pages, f"{teacher.path}/projector", researcher=researcher)
    remote = overheard(pages, f"{teacher.path}/remote", researcher=researcher, phone=True)
    ada, bo = seat(pages, teacher, "Ada"), seat(pages, teacher, "<i>Bo")
    heading(bo, "You are in")
    expect(projector.get_by_text("2 joined")).to_be_visible()
    expect(projector.get_by_text(teacher.study["code"])).to_be_visible()
    assert_fits_a_hall(projector)

    click_on(projector, "voting", presses=2)
    expect(remote.get_by_text("Ask who is sure.")).to_be_visible()
    pick(ada, 7)
    pick(bo, 7)
    latecomer = seat(pages, teacher)
    pick(latecomer, 3)
    bo.reload()
    everyone = (projector, remote, ada, bo, latecomer)
    for phone in everyone[2:]:
        heading(phone, "Your answer is in")
    expect(projector.get_by_text("3 of 3 answered")).to_be_visible()
    assert_fits_a_hall(projector)
    assert not secrets_known_to(everyone, TALLIES + ANSWER)

    remote.get_by_role("button", name="Close the vote").click()
    for page in everyone:
        expect(page.get_by_role("button", name="Plot 7, 2×")).to_be_visible()
    assert secrets_known_to(everyone, TALLIES + ANSWER) == set(TALLIES)

    click_on(projector, "revealed")
    heading(ada, "You found it: plot 7")
    heading(latecomer, "The real data was in plot 7")
    expect(ada.get_by_text("Is it straight? It bends.")).to_be_visible()
    expect(projector.locator("header")).to_contain_text("2 of 3 found it")
    expect(remote.get_by_text("2 of 3 found it")).to_be_visible()
    assert secrets_known_to(everyone, ANSWER) == set(ANSWER)
    assert_fits_a_hall(projector)
    for page in (projector, remote, ada):
        assert_accessible(page)
    expect(projector.locator(".leaders")).to_contain_text("<i>Bo")
    remote.get_by_role("button", name="Remove the name <i>Bo").click()
    expect(projector.locator(".leaders bdi")).to_have_text(["Ada"])

    click_on(projector, "voting")
    pick(ada, 2)
    heading(ada, "Your answer is in")
    click_on(projector, "votes")
    expect(bo.get_by_text("You did not vote on this one.")).to_be_visible()
    assert not secrets_known_to((projector, ada), ["noise"])
    click_on(projector, "revealed")
    heading(projector, "All of it was noise")
    heading(ada, "All of these plots were noise")
    click_on(projector, "finished")
    expect(ada.get_by_text("Your score: 1 of 1 · Place 1")).to_be_visible()


def test_a_phone_catches_up_and_is_told_when_its_pick_came_too_late(pages, client, researcher):
    teacher = Teacher(researcher, researcher.lineups(3), reasons=["A curve"])
    teacher.go("next")
    phone = seat(pages, teacher)
    phone.get_by_role("button", name="Plot 1", exact=True).click()
    expect(phone.get_by_label("A curve")).to_be_in_viewport()
    phone.set_viewport_size({"width": 740, "height": 360})
    for name in "Plot 1", "Plot 20", "Confirm plot 1":
        expect(phone.get_by_role("button", name=name, exact=True)).to_be_in_viewport(ratio=0.95)

    phone.route("**/answers", lambda route: route.abort())
    pick(phone, 7)
    expect(phone.get_by_text("Not saved yet")).to_be_visible()
    teacher.go("votes")
    phone.unroute("**/answers")
    expect(phone.get_by_text("The vote closed before your pick arrived")).to_be_visible()
    teacher.go("revealed")
    heading(phone, "The real data was in plot 7")
    expect(phone.get_by_text("The vote closed before your pick arrived")).to_be_visible()

    def set_hidden(hidden):
        change = """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }"""
        phone.evaluate(change, hidden)

    teacher.go("next")
    phone.get_by_role("button", name="Plot 4", exact=True).click()
    set_hidden(True)
    teacher.go("revealed", "next")
    set_hidden(False)
    expect(phone.get_by_text("3 of 3")).to_be_visible()
    expect(phone.get_by_text("Your pick for the last set of plots arrived too late")).to_be_visible()
    pick(phone, 7)
    heading(phone, "Your answer is in")
    lineups = ok(researcher.api("GET", f"{teacher.path}/results"))["lineups"]
    assert sum(lineup["evaluations"] for lineup in lineups) == 1


def test_added_time_and_a_vote_stored_after_the_close_reach_every_screen(pages, client, researcher):
    teacher = Teacher(researcher, timer_seconds=600)
    teacher.go("next")
    remote = overheard(pages, f"{teacher.path}/remote", researcher=researcher, phone=True)
    phone = seat(pages, teacher)
    pick(phone, 7)
    heading(phone, "Your answer is in")
    for _ in range(2):
        expect(remote.locator("#move")).to_be_enabled()
        remote.get_by_role("button", name="Add 30 seconds").click()
    for page in (remote, phone):
        expect(page.get_by_role("timer")).to_have_text(re.compile(r"6[0-6]\d"))

    slow = SimulatedWitness(client, teacher.study)
    vote = slow.token, NewAnswer(trial_id=slow.step()["trial_id"], picks=[7]), Delivery()
    teacher.go("votes")
    expect(phone.get_by_role("button", name="Plot 7, 1×")).to_be_visible()
    answers.store_answer(*vote)
    for page in (remote, phone):
        expect(page.get_by_role("button", name="Plot 7, 2×")).to_be_visible()


def test_a_teacher_locks_the_room_and_discards_a_burst(pages, client, researcher):
    teacher = Teacher(researcher)
    for _ in range(10):
        SimulatedWitness(client, teacher.study)
    arrived_together(teacher)
    projector = overheard(pages, f"{teacher.path}/projector", researcher=researcher)
    remote = overheard(pages, f"{teacher.path}/remote", researcher=researcher, phone=True)
    expect(projector.locator("#move")).to_be_enabled()
    projector.get_by_role("button", name="Lock the room").click()
    expect(projector.get_by_text("The room is locked")).to_be_visible()
    remote.get_by_role("button", name="Unlock the room").click()
    expect(projector.get_by_text("The room is locked")).to_be_hidden()
    remote.get_by_text("1 burst of arrivals").click()
    remote.get_by_role("button", name="Discard 10").click()
    expect(projector.get_by_text("0 joined", exact=True)).to_be_visible()
    expect(remote.get_by_role("button", name="Put back")).to_be_visible()


def test_the_lesson_pages_are_accessible_on_a_phone(pages, client, researcher):
    teacher = Teacher(researcher, names="optional")
    SimulatedWitness(client, teacher.study, nickname="Ada")
    page = pages.open(researcher=researcher, phone=True, color_scheme="dark", device_scale_factor=1)
    for path in ("/lessons", "/lessons/p-value", f"{teacher.path}/again", f"{teacher.path}/roster"):
        page.goto(path)
        assert_accessible(page)
    page.get_by_role("button", name="Remove name").click()
    page.get_by_role("button", name="Put back").click()
    expect(page.get_by_role("button", name="Remove name")).to_be_visible()
