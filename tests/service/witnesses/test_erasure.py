import re

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import select, text

from app import db, schema
from app.accounts.models import AuditEvent
from tests.support.lab import Researcher, SimulatedWitness, ok
from tests.support.witnesses import listed

REASON = "Is my student"


def excluded_in(client, researcher):
    study = researcher.study()
    witness = SimulatedWitness(client, study)
    witness.finish()
    here = f"/studies/{study['id']}"
    one = f"{here}/witnesses/{listed(researcher, study)[0]['witness']}"
    ok(researcher.submit(f"{one}/exclude", {"reason": REASON}))
    return study, witness, here, one


def tables_holding(words):
    with db.read() as session:
        tables = schema.metadata.tables.items()
        return {name for name, table in tables if words in str(session.execute(select(table)).all())}


def test_only_editors_read_the_reason_for_an_exclusion(client, researcher):
    _, _, here, one = excluded_in(client, researcher)
    viewer = Researcher(client, admin=True)
    ok(researcher.submit(f"{here}/team", {"email": viewer.email, "access": "viewer"}))
    for path in (
        one,
        f"{here}/witnesses",
        f"{here}/team",
        f"/api/v1{here}/witnesses",
        f"/api/v1{here}/witnesses.csv",
    ):
        assert REASON in researcher.get(path).text
        assert (viewer.get(path).status_code, REASON in viewer.get(path).text) == (200, False)
    assert REASON not in viewer.get("/admin").text
    assert f"/api/v1{here}/export" in viewer.get(here).text
    assert viewer.api("GET", f"{here}/export").status_code == 200
    assert researcher.submit(f"{one}/exclude", {"reason": "Too fast", "seen": "{}"}).status_code == 409


@pytest.mark.parametrize("how", ["erase", "withdraw", "delete"])
def test_the_reason_goes_with_the_witness(client, researcher, how):
    study, witness, here, one = excluded_in(client, researcher)
    assert tables_holding(REASON) == {"witnesses", "audit_events"}
    if how == "erase":
        ok(researcher.submit(f"{one}/erase"))
    elif how == "withdraw":
        ok(client.post(f"{witness.url}/withdraw"))
    else:
        ok(researcher.submit(f"{here}/close"))
        ok(researcher.submit(f"{here}/delete", {"code": study["code"]}))
    assert not tables_holding(REASON)


def test_the_upgrade_takes_old_reasons_out_of_the_open_log(client, researcher):
    kept, erased = (excluded_in(client, researcher)[3] for _ in range(2))
    ok(researcher.submit(f"{erased}/erase"))
    scripts = ScriptDirectory.from_config(schema.alembic_config()).walk_revisions()
    migration = next(each.module for each in scripts if "private_notes" in each.path)
    with db.transaction() as connection:
        as_released = "detail = detail || ': Note: mine', private_note = NULL WHERE action = 'exclude'"
        connection.execute(text(f"UPDATE audit_events SET {as_released}"))
        migration.set_reasons_apart(connection)
        logged = select(AuditEvent.detail, AuditEvent.private_note).filter_by(action="exclude")
        assert set(map(tuple, connection.execute(logged))) == {
            (f"Witness {kept.rpartition('/')[2]}", "Note: mine"),
            (f"Witness {erased.rpartition('/')[2]}", None),
        }


def test_an_invitation_and_a_reset_link_can_be_revoked(client, researcher):
    admin = Researcher(client, admin=True)
    for path, email in (("invitations", "new@example.org"), ("resets", researcher.email)):
        link = re.search(r"/welcome/[\w-]+", ok(admin.submit(f"/admin/{path}", {"email": email})).text)[0]
        assert (client.get(link).status_code, "Revoke" in admin.get("/admin").text) == (200, True)
        ok(admin.submit("/admin/invitations/revoke", {"email": email}))
        assert client.get(link).status_code == 404
        assert admin.submit("/admin/invitations/revoke", {"email": email}).status_code == 409
