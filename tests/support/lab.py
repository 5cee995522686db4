"""Short ways to act as a researcher or a simulated witness, over any HTTP client."""

import io
import re
from contextlib import contextmanager
from functools import cache

from PIL import Image
from sqlalchemy import event

import app.schema  # noqa: F401
from app import db
from app.accounts import service as accounts
from app.accounts.models import CredentialKind
from app.lineups.models import Lineup
from app.orm import new_id
from app.web import csrf
from lineuplab.sheet import Sheet

PASSWORD = "correct horse battery"
REAL_SHADE = 255


@cache
def _password_hash():
    return accounts.hash_password(PASSWORD)


def marked_sheet(panels, position, tile_px=8):
    """Each tile's shade is its panel number, and the real one is white: a test can see the answer."""
    shades = [REAL_SHADE if panel == position else panel for panel in range(1, panels + 1)]
    return Sheet.from_tiles([Image.new("L", (tile_px, tile_px), shade) for shade in shades])


def ok(response):
    assert response.status_code < 400, f"{response.status_code}: {response.text[:500]}"
    return (
        response.json()
        if "json" in response.headers.get("content-type", "") and response.content
        else response
    )


class Researcher:
    """`api` sends a token; `get` and `submit` act as a signed-in browser."""

    def __init__(self, client, email=None, admin=False):
        self.client = client
        self.email = email or f"{new_id()}@example.org"
        with db.write() as session:
            self.user = accounts.add_user(session, self.email, _password_hash(), admin=admin)
            self.token = accounts.issue_token(session, self.user, CredentialKind.API)
            self.cookie = accounts.issue_token(session, self.user, CredentialKind.BROWSER)
        self.browser_headers = {"Cookie": f"{csrf.COOKIE}={self.cookie}"}

    def api(self, method, path, **options):
        return self.client.request(
            method, f"/api/v1{path}", headers={"Authorization": f"Bearer {self.token}"}, **options
        )

    def get(self, path, **options):
        return self.client.get(path, headers=self.browser_headers, **options)

    def submit(self, path, fields=None, **options):
        """Post a form as forms.js does: a redirect is a 200 with a Location, and a refusal is JSON."""
        fields = {"csrf": csrf.token_for(self.cookie), **(fields or {})}
        return self.client.post(path, data=fields, headers=self.browser_headers | {"X-Form": "1"}, **options)

    def lineups(self, count=1, *, position=7, panels=20, **columns):
        """Ids of ready lineups with marked sheets, each on data of its own unless `data_key` is given."""
        sheet = marked_sheet(panels, position)
        shared = {
            "position": position,
            "rorschach": position is None,
            "image": sheet.png(),
            "columns": sheet.columns,
        }
        made = [
            Lineup(
                owner_id=self.user.id,
                ready=True,
                panels=panels,
                **{"title": f"Lineup {number}", "data_key": new_id(), **shared, **columns},
            )
            for number in range(1, count + 1)
        ]
        with db.write() as session:
            session.add_all(made)
        return [lineup.id for lineup in made]

    def study(self, lineup_ids=None, *, open=True, **fields):
        """What the API gives for a new study. `fields` are those of POST /studies."""
        body = {
            "title": "A study",
            "lineup_ids": self.lineups() if lineup_ids is None else lineup_ids,
            **fields,
        }
        study = ok(self.api("POST", "/studies", json=body))
        return ok(self.api("POST", f"/studies/{study['id']}/open")) if open else study


class SimulatedWitness:
    def __init__(self, client, study=None, *, token=None, **arrival):
        self.client = client
        self.token = (
            token
            or ok(client.post(f"/api/v1/join/{study['code']}", json={"consent": True, **arrival}))["token"]
        )
        self.url = f"/api/v1/witness/{self.token}"

    def step(self):
        return ok(self.client.get(f"{self.url}/trial"))

    def shades(self, step):
        """The shade of each tile on this witness's screen."""
        image = Image.open(io.BytesIO(ok(self.client.get(step["image_url"])).content))
        sheet = Sheet(image, step["panels"], step["columns"])
        return [sheet.tile(panel).getpixel((0, 0)) for panel in range(1, step["panels"] + 1)]

    def send(self, step, picks, **more):
        return self.client.post(
            f"{self.url}/answers", json={"trial_id": step["trial_id"], "picks": picks, **more}
        )

    def answer(self, right=True, **more):
        """Answer the current trial of a marked sheet, rightly or wrongly."""
        step = self.step()
        target = step.get("instructed_panel") or self.shades(step).index(REAL_SHADE) + 1
        return ok(self.send(step, [target if right else target % step["panels"] + 1], **more))

    def finish(self, right=True, **more):
        while (step := self.step())["state"] == "trial":
            self.answer(right, **more)
        return step


def csrf_in(html):
    return re.search(r'name="csrf" value="(\w+)"', html)[1]


@contextmanager
def counted_queries():
    statements = []

    def record(_connection, _cursor, statement, *_):
        statements.append(statement)

    event.listen(db.engine(), "before_cursor_execute", record)
    try:
        yield statements
    finally:
        event.remove(db.engine(), "before_cursor_execute", record)
