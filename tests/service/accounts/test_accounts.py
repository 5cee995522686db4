import re

import pytest
from sqlalchemy import select

from app import db
from app.accounts import service
from app.accounts.models import Credential, User
from tests.support.lab import PASSWORD, Researcher, csrf_in, ok


def submit(client, path, **fields):
    token = csrf_in(client.get("/login").text)
    return client.post(path, data={"csrf": token, **fields}, headers={"X-Form": "1"})


def link_in(response):
    return re.search(r"/welcome/[\w-]+", ok(response).text)[0]


def test_the_owners_link_works_once_and_ends_all_such_links(client):
    with db.write() as session:
        first, second = (service.invite(session, "owner", admin=True) for _ in range(2))
    assert "8 to" in submit(client, first, email="owner@example.org", password="short").json()["detail"]
    ok(submit(client, first, email=" Owner@Example.org", password=PASSWORD))
    assert client.get("/admin").status_code == 200
    assert [client.get(link).status_code for link in (first, second)] == [404, 404]
    with db.read() as session:
        owner = session.scalars(select(User)).one()
    assert (owner.email, owner.password_hash[:10]) == ("owner@example.org", "$argon2id$")


def test_signing_in_returns_only_to_our_own_pages(client, researcher):
    assert client.get("/studies?x=1").headers["location"] == "/login?next=%2Fstudies%3Fx%3D1"
    for asked, given in [("/studies", "/studies"), ("//example.org", "/"), ("/\\example.org", "/")]:
        response = submit(client, "/login", email=researcher.email.upper(), password=PASSWORD, next=asked)
        assert response.headers["location"] == given
    assert "HttpOnly" in response.headers["set-cookie"]
    cookie = client.cookies["lineuplab_session"]
    ok(submit(client, "/logout"))
    assert service.user_with_token(cookie, "browser") is None


def test_wrong_passwords_are_throttled(client, researcher):
    statuses = [
        submit(client, "/login", email=researcher.email, password="wrong").status_code for _ in range(6)
    ]
    assert statuses == [403] * 5 + [429]
    assert submit(client, "/login", email=researcher.email, password=PASSWORD).status_code == 429


@pytest.mark.parametrize("fields", [{}, {"csrf": "é" * 64}])
def test_a_form_without_its_token_is_refused(client, researcher, fields):
    response = client.post("/studies", data={"title": "T", **fields}, headers=researcher.browser_headers)
    assert response.status_code == 403
    assert client.post("/login", data={"email": researcher.email, "password": PASSWORD}).status_code == 403
    assert ok(researcher.api("GET", "/studies")) == []


def test_tokens_are_stored_hashed_and_can_be_revoked(client, researcher):
    token = re.search(r"llab_[\w-]+", ok(researcher.submit("/account/tokens", {"label": "R"})).text)[0]
    with db.read() as session:
        stored = session.scalars(select(Credential).where(Credential.label == "R")).one()
    assert token not in repr(vars(stored))
    headers = {"Authorization": f"Bearer {token}"}
    assert client.get("/api/v1/studies", headers=headers).status_code == 200
    ok(researcher.submit(f"/account/tokens/{stored.id}/revoke"))
    assert client.get("/api/v1/studies", headers=headers).status_code == 401


def test_an_admin_invites_resets_and_disables(client, researcher):
    admin = Researcher(client, admin=True)
    invitation = link_in(admin.submit("/admin/invitations", {"email": "new@example.org"}))
    ok(submit(client, invitation, email="other@example.org", password=PASSWORD))
    assert "new@example.org" in client.get("/account").text
    assert client.get("/admin").status_code == 403
    client.cookies.clear()

    ok(
        submit(
            client,
            link_in(admin.submit("/admin/resets", {"email": researcher.email})),
            password="a new password",
        )
    )
    assert researcher.api("GET", "/studies").status_code == 401
    assert client.get("/account").status_code == 200
    ok(admin.submit("/admin/access", {"email": researcher.email, "disabled": "true"}))
    assert client.get("/account").status_code == 303
    assert "disabled" in submit(client, "/login", email=researcher.email, password="a new password").text
    assert admin.submit("/admin/access", {"email": admin.email, "disabled": "true"}).status_code == 409


def test_only_witnesses_pages_can_be_framed(client, researcher):
    study = researcher.study()
    policy = researcher.get("/studies").headers["content-security-policy"]
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    for address in ("/join", study["url"]):
        response = client.get(address)
        assert "frame-ancestors" not in response.headers["content-security-policy"]
        assert response.headers["referrer-policy"] == "no-referrer"
        assert "set-cookie" not in response.headers
