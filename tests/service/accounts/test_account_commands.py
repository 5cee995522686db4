import pytest
from typer.testing import CliRunner

from app.accounts.service import check_password
from app.cli import cli
from lineuplab.errors import InputError


def run(*arguments, stdin=None):
    return CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False).stdout


def test_an_account_and_a_token_from_the_command_line(client):
    run("user", "add", "Owner@example.org", "--admin", "--password-stdin", stdin="a long password\r\n")
    assert check_password("owner@example.org", "a long password", "").is_admin
    (token,) = run("token", "owner@example.org").splitlines()
    assert client.get("/api/v1/studies", headers={"Authorization": f"Bearer {token}"}).json() == []
    link = run("user", "reset", "owner@example.org").strip()
    assert "Set a new password" in client.get(link).text

    with pytest.raises(InputError, match="already an account"):
        run("user", "add", "owner@example.org", "--password-stdin", stdin="another password")
    with pytest.raises(InputError, match="no account for nobody"):
        run("token", "nobody@example.org")
