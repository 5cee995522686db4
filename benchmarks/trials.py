"""The server's CPU for a whole trial (ask, load the image, answer), with and without shuffled panels.

Where `otree` is on the path, the same image is also put to a witness there, unshuffled.
"""

import os
import shutil
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import httpx2 as httpx
import psutil

from lineuplab import lineup
from lineuplab.simulate import simulate
from tests.support.installation import Program, Server, free_port, wait_until
from tests.support.lab import Researcher, SimulatedWitness, ok

# More lineups than a web process keeps in memory, as in a real study.
LINEUPS, WITNESSES = 40, 10
OTREE_PROJECT = {
    "settings.py": """
SESSION_CONFIGS = [dict(name="trial", app_sequence=["trial"], num_demo_participants=1)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, REAL_WORLD_CURRENCY_CODE, SECRET_KEY = "en", "USD", "benchmark"
""",
    "trial/__init__.py": f"""
from otree.api import *
class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "trial", None, {LINEUPS}
class Subsession(BaseSubsession): pass
class Group(BaseGroup): pass
class Player(BasePlayer):
    pick = models.IntegerField(min=1, max=20)
class Trial(Page):
    form_model, form_fields = "player", ["pick"]
page_sequence = [Trial]
""",
    "trial/Trial.html": """
{{ block content }}<img src="{{ static 'lineup.png' }}">{{ formfields }}{{ endblock }}
""",
}


def our_trials(client, study):
    witness = SimulatedWitness(client, study)

    def trial():
        step = witness.step()
        image = ok(client.get(step["image_url"])).content
        ok(witness.send(step, [1]))
        return len(image)

    return trial


def otree_trials(client):
    made = ok(client.post("/api/sessions", json={"session_config_name": "trial", "num_participants": 1}))
    page = ok(client.get(made["session_wide_url"]))

    def trial():
        nonlocal page
        image, shown = ok(client.get("/static/lineup.png")).content, page.url
        page = ok(client.post(shown, data={"pick": 1}))
        assert page.url != shown
        return len(image)

    return trial


def start_otree(enter, folder, png):
    for name, text in OTREE_PROJECT.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "_static").mkdir()
    (folder / "_static" / "lineup.png").write_bytes(png)
    port = free_port()
    command = ["otree", "prodserver1of2", f"127.0.0.1:{port}"]
    program = enter(Program(command, {"OTREE_PRODUCTION": "1", "PYTHONPATH": ""}, folder / "log", folder))
    client = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", trust_env=False, follow_redirects=True, timeout=60
    )

    def is_up():
        assert program.process.poll() is None, program.log.read_text()
        with suppress(httpx.TransportError):
            return client.get("/static/lineup.png").is_success

    wait_until(is_up, "oTree to start", pause=0.5)
    return program, partial(otree_trials, client)


def walk(program, join):
    """Milliseconds and kilobytes for each trial of one witness."""
    process, trial = psutil.Process(program.process.pid), join()
    before = sum(process.cpu_times()[:2])
    sent = sum(trial() for _ in range(LINEUPS))
    return 1000 * (sum(process.cpu_times()[:2]) - before) / LINEUPS, sent / LINEUPS / 1000


def main():
    simulation = simulate("slope", 0.2, 500, rng=1)
    sheet = lineup(simulation.frame, **dict(simulation.spec), seed=1).sheet(480)
    png = sheet.png(small=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Server(folder))
        os.environ.update(server.variables)
        client = httpx.Client(base_url=server.url, trust_env=False, timeout=60)
        researcher, ways = Researcher(client), {}
        ids = researcher.lineups(LINEUPS, image=png)
        for name in "in place", "shuffled":
            study = researcher.study(ids, shuffle_panels=name == "shuffled", lineups_per_witness=LINEUPS)
            ways[name] = server, partial(our_trials, client, study)
        if shutil.which("otree"):
            ways["oTree"] = start_otree(stack.enter_context, folder / "otree", png)
        first = {name: walk(*way)[0] for name, way in ways.items()}
        # Taking turns spreads any noise over all of them.
        rounds = [{name: walk(*way) for name, way in ways.items()} for _ in range(WITNESSES)]
    costs = {name: sum(each[name][0] for each in rounds) / WITNESSES for name in ways}
    for name, cost in costs.items():
        ratio, size = cost / costs["shuffled"], rounds[0][name][1]
        print(f"{name:<10}{cost:>6.1f} ms{ratio:>6.2f} × shuffled{size:>6.0f} KB")
    print(f"A lineup's first shuffled trial takes {first['shuffled']:.0f} ms.")


if __name__ == "__main__":
    main()
