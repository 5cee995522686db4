from typing import Any, Literal

from alembic import context
from sqlalchemy import Connection, TypeDecorator

from app import db
from app.jobs.queue import is_hueys_table
from app.schema import metadata


def render_item(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    # A migration must not change when the application's types do.
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


def include_name(name: str | None, kind: str, _parents: Any) -> bool:
    return not (kind == "table" and is_hueys_table(str(name)))


def run(connection: Connection) -> None:
    context.configure(
        connection,
        target_metadata=metadata,
        render_item=render_item,
        include_name=include_name,
        render_as_batch=True,
    )
    context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with db.schema_change() as own:
        run(own)
