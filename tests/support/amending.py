"""Short ways to amend a study, and to see what became of it."""

import csv
import io

from app import db
from app.studies.models import Study
from tests.support.lab import Researcher, ok


def amend(researcher, study, **changes):
    return researcher.api("PATCH", f"/studies/{study['id']}", json=changes)


def history(researcher, study):
    return ok(researcher.api("GET", f"/studies/{study['id']}/amendments"))


def changes_in(amendment):
    return {change["field"]: (change["before"], change["after"]) for change in amendment["changes"]}


def exported(researcher, study, name="responses.csv"):
    content = ok(researcher.api("GET", f"/studies/{study['id']}/{name}")).content
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def stored(study):
    with db.read() as session:
        return session.get_one(Study, study["id"])


def colleague_of(researcher, study, access="editor"):
    colleague = Researcher(researcher.client)
    ok(researcher.submit(f"/studies/{study['id']}/team", {"email": colleague.email, "access": access}))
    return colleague
