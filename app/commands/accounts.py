"""`lineuplab user …` and `lineuplab token`."""

import sys
from typing import Annotated

import typer

user = typer.Typer(help="Manage researchers' accounts.", no_args_is_help=True)


@user.command()
def add(
    email: str,
    admin: Annotated[bool, typer.Option("--admin", help="May invite and disable accounts.")] = False,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input.")
    ] = False,
) -> None:
    """Create an account."""
    from app import db, schema
    from app.accounts import service

    email = service.clean_email(email)
    if password_stdin:
        password = sys.stdin.readline().rstrip("\r\n")
    else:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    password_hash = service.hash_password(password)
    schema.migrate()
    with db.write() as session:
        service.add_user(session, email, password_hash, admin=admin)
    typer.echo(f"Added {email}.")


@user.command()
def reset(email: str) -> None:
    """Print a one-time link that sets a new password."""
    from app import db, schema
    from app.accounts import service
    from app.accounts.models import InvitationKind
    from app.settings import settings

    schema.migrate()
    with db.write() as session:
        path = service.invite(session, InvitationKind.RESET, service.require_user(session, email).email)
    typer.echo((settings().public_url or "http://127.0.0.1:8000") + path)


def token(email: str) -> None:
    """Print a new API token."""
    from app import db, schema
    from app.accounts import service
    from app.accounts.models import CredentialKind

    schema.migrate()
    with db.write() as session:
        owner = service.require_user(session, email)
        new_token = service.issue_token(session, owner, CredentialKind.API, "Command line")
    typer.echo(new_token)
