"""Creating a store's tables and views, and bringing them up to date."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from tieline.errors import TielineError
from tieline.schema.tables import METADATA
from tieline.schema.views import View, describe_view_column
from tieline.schema.views.correlations import FUNCTION_ARGUMENTS, FUNCTION_ROWS, FUNCTIONS

if TYPE_CHECKING:
    from alembic.config import Config


def alembic_config(connection: sa.Connection | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config


def stored_version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def migrate(connection: sa.Connection) -> None:
    """Run the pending migrations inside the caller's transaction. On SQLite, foreign keys must be off."""
    from alembic import command

    command.upgrade(alembic_config(connection), "head")
    if connection.dialect.name == "sqlite" and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise TielineError("the upgrade would break references between tables, so the store was left as it was")
    if connection.dialect.name == "postgresql":
        for table in METADATA.sorted_tables:
            _comment(connection, "TABLE", table.name, table.comment, {c.name: c.comment for c in table.columns})


def replace_views(connection: sa.Connection, views: dict[str, View]) -> None:
    for name, view in views.items():
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {view.sql}")
            continue
        # Replacing keeps the grants, and the views that analysts have built on top. It can only add columns.
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {name} AS {view.sql}")
        columns = connection.exec_driver_sql(f"SELECT * FROM {name} LIMIT 0").keys()
        _comment(connection, "VIEW", name, view.row_is, {c: describe_view_column(name, view, c) for c in columns})
    if connection.dialect.name == "postgresql":
        _replace_functions(connection)


def _replace_functions(connection: sa.Connection) -> None:
    arguments = ", ".join(f"{name} {kind}" for name, kind in FUNCTION_ARGUMENTS.items())
    for name, function in FUNCTIONS.items():
        connection.exec_driver_sql(
            f"""CREATE OR REPLACE FUNCTION {name}({arguments}) RETURNS {function.returns}
            LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path FROM CURRENT
            AS $${function.query(f"({FUNCTION_ROWS})", ("$1", "$2", "$3"))}$$"""
        )
        _comment(connection, "FUNCTION", f"{name}({arguments})", function.description, {})


def _comment(connection: sa.Connection, kind: str, name: str, row_is: str | None, columns: Mapping[str, Any]) -> None:
    comments = {f"{kind} {name}": row_is} | {f'COLUMN {name}."{column}"': text for column, text in columns.items()}
    quote = sa.String().literal_processor(connection.dialect)
    assert quote is not None
    connection.exec_driver_sql("; ".join(f"COMMENT ON {on} IS {quote(text)}" for on, text in comments.items()))
