"""What the commands share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tieline import progress
from tieline.api.output import FORMATS
from tieline.schema.location import Location

if TYPE_CHECKING:
    from tieline.api.database import Database

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(dir_okay=False, path_type=Path)


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value:
        context.meta[f"tieline.{option.name}"] = value


def location_options(command: Command) -> Command:
    """They may stand before or after the command's name."""
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    home = click.option(
        "--home", metavar="DIR", help="Data folder. [default: $TIELINE_HOME or ./tieline-data]", **shared
    )
    db = click.option(
        "--db", metavar="URL", help="PostgreSQL URL in place of the embedded store. [default: $TIELINE_DB]", **shared
    )
    return home(db(command))


def output_options(command: Command) -> Command:
    format = click.option(
        "--format", type=click.Choice(FORMATS), help="[default: by the ending of --output, else table]"
    )
    return format(click.option("--output", type=FILE, help="Write to this file.")(command))


as_of_option = click.option("--as-of", metavar="REVISION_OR_DATE", help="The store as it was then. A date is in UTC.")


def location() -> Location:
    given = click.get_current_context().meta
    return Location.find(given.get("tieline.home"), given.get("tieline.db"))


def database() -> "Database":
    from tieline.api.database import Database

    return Database(location())


@contextmanager
def working(description: str) -> Iterator["Database"]:
    """The database, with progress shown."""
    with progress.shown(), progress.bar(description):
        yield database()
