"""A witness's page takes only what this person meant: no second tap, and no one else's record."""

import re

from playwright.sync_api import expect

from tests.support.browsing import assert_accessible, confirm, pick
from tests.support.classes import Teacher
from tests.support.lab import SimulatedWitness, ok
from tests.support.witnesses import listed

PHONE = {"phone": True, "viewport": {"width": 390, "height": 664}, "device_scale_factor": 1}
REASONS = ["Outliers", "Clusters", "A trend", "The spread", "A gap"]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, *names):
    for name in names:
        button(page, name).last.press("Enter")


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def double_tap(page, target, between):
    """The second tap comes once `between` shows. The page's clock stands still, so it is never late."""
    box = target.bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.touchscreen.tap(*place)
    expect(between).to_be_visible()
    page.touchscreen.tap(*place)
    page.clock.run_for(1000)


def start_as(page, name):
    page.get_by_label("Your name").fill(name)
    press(page, "Start")


def test_a_second_tap_changes_nothing_and_confirm_waits_for_every_panel(pages, researcher):
    design = {"allow_cannot_tell": True, "reasons": REASONS, "ask_comment": True, "shuffle_panels": False}
    study = researcher.study(practice_lineup_ids=researcher.lineups(), instructions="Look hard.", **design)
    page = pages.open(**PHONE)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.goto(study["url"])
    press(page, "Start", "Instructions")
    expect(page.get_by_role("dialog")).to_contain_text("Look hard.")
    page.keyboard.press("Escape")

    double_tap(page, button(page, "Plot 8"), page.get_by_label("A gap"))
    expect(page.locator(".extras :checked, .modal")).to_have_count(0)
    picked, sheet = button(page, "Plot 8").bounding_box(), page.locator(".answer").bounding_box()
    assert 0 <= picked["y"] <= sheet["y"] - picked["height"]
    expect(button(page, "Confirm plot 8")).to_have_count(0)
    while (more := page.get_by_role("button", name=re.compile(r"See \d+ more"))).count():
        more.press("Enter")
    expect(button(page, "Plot 20")).to_be_in_viewport(ratio=0.75)

    double_tap(page, button(page, "I cannot tell"), button(page, "Confirm"))
    double_tap(page, button(page, "Confirm"), button(page, "Continue"))
    sees(page, "The real data was in plot 7")
    press(page, "Continue")

    sees(page, "The practice is over")
    press(page, "Plot 2")
    page.get_by_label("A trend").press("Space")
    page.get_by_label("In your own words").fill("It leans")
    page.reload()
    expect(page.get_by_label("A trend")).to_be_checked()
    expect(page.get_by_label("In your own words")).to_have_value("It leans")
    confirm(page, "Confirm plot 2")
    sees(page, listed(researcher, study)[0]["witness"])


def test_the_next_person_at_a_computer_starts_their_own_homework(pages, researcher):
    study = researcher.study(feedback=True, names="required", shuffle_panels=False)
    page = pages.open(study["url"])
    start_as(page, "Ada")
    pick(page, 7)
    press(page, "Continue")
    page.reload()
    sees(page, "Your score: 1 of 1")

    later = page.context.new_page()
    later.goto(study["url"])
    press(later, "Continue as Ada")
    sees(later, "Your score: 1 of 1")
    later.goto(study["url"])
    press(later, "Start as someone else")
    sees(later, "only if you are not Ada")
    assert_accessible(later)
    press(later, "I am someone else")
    expect(page.get_by_text("Your score")).to_have_count(0)
    page.close()
    start_as(later, "ada")
    sees(later, "Someone has already joined under this name")
    sees(later, "ask your teacher for a resume link")
    start_as(later, "Bo")
    pick(later, 1)
    press(later, "Withdraw")
    sees(later, "you cannot start again")
    press(later, "Withdraw", "Let someone else take part on this device")
    sees(later, "Nobody else can start in this browser today")
    expect(button(later, "Join again")).to_have_count(0)
    assert [(row["nickname"], row["answered"]) for row in listed(researcher, study)] == [
        ("Ada", 1),
        (None, 0),
    ]


def test_a_student_who_has_seen_no_answer_can_withdraw_from_homework_and_join_again(pages, researcher):
    page = pages.open(researcher.study(feedback=True, names="required")["url"])
    start_as(page, "Ada")
    press(page, "Withdraw")
    sees(page, "delete your answers?")
    press(page, "Withdraw", "Join again")
    start_as(page, "Ada")
    sees(page, "Taking part as Ada")


def test_a_student_changes_device_votes_in_a_hurry_withdraws_and_rejoins(pages, researcher):
    teacher = Teacher(researcher, names="required", timer_seconds=600)
    link = f"/join/{teacher.study['code']}"
    laptop, phone = pages.open(link), pages.open(**PHONE)
    start_as(laptop, "Ada")
    press(laptop, "Change device")
    phone.clock.install()
    phone.goto(link)
    press(phone, "Continue from another device")
    phone.get_by_label("The code").fill(laptop.locator(".box .code").inner_text())
    press(phone, "Continue")
    sees(phone, "Taking part as Ada")

    teacher.go("next")
    press(phone, "Plot 1")
    sees(phone, "Look at every plot")
    phone.clock.fast_forward(591_000)
    press(phone, "Confirm plot 1")
    sees(phone, "Your answer is in")
    press(phone, "Not you?")
    sees(phone, "This device has voted")
    press(phone, "Close", "Withdraw")
    sees(phone, "delete your answers?")
    press(phone, "Withdraw", "Join again")
    start_as(phone, "Ada")
    expect(button(phone, "Plot 1")).to_be_visible()
    assert [row["nickname"] for row in listed(researcher, teacher.study)] == [None, "Ada"]


def test_consent_is_a_press_of_its_button_and_screening_is_final(pages, researcher):
    age = {"label": "Age", "options": ["Under 18", "Adult"], "screen_out": ["Under 18"]}
    study = researcher.study(consent="May we?", names="optional", questions=[age])
    page = pages.open()
    page.add_init_script("delete SubmitEvent.prototype.submitter")
    page.goto(study["url"])
    page.get_by_label("Your name").press("Enter")
    press(page, "I do not agree")
    sees(page, "Nothing was stored")
    assert listed(researcher, study) == []
    page.reload()
    press(page, "I agree, start")
    page.get_by_label("Under 18").press("Space")
    press(page, "Continue", "Let someone else take part on this device")
    sees(page, "Nobody else can start in this browser today")


def test_full_comes_before_consent_and_a_withdrawal_leads_back_with_the_id(pages, client, researcher):
    endings = {"withdrawn": {"url": "https://panel.example/left?who={id}"}}
    recruiter = {"kind": "other", "endings": endings}
    study = researcher.study(consent="May we?", target_evaluations=1, recruiter=recruiter)
    first = SimulatedWitness(client, study, external_id="p 1")
    first.finish()
    page = pages.open(f"/join/{study['code']}?id=p2")
    sees(page, "all the witnesses it needs")
    expect(page.get_by_role("link", name="Return")).to_have_attribute("href", "https://panel.example/")
    ok(client.post(f"{first.url}/withdraw"))
    page.goto(f"/join/{study['code']}?id=p+1#{first.token}")
    expect(page.get_by_role("link", name="Return")).to_have_attribute(
        "href", "https://panel.example/left?who=p%201"
    )
