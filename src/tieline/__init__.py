"""A property database for chemists and chemical engineers. Start with `tieline.open()`."""

import os
from typing import TYPE_CHECKING

from tieline.errors import TielineError

if TYPE_CHECKING:
    from tieline.api.database import Database

__all__ = ["TielineError", "open"]


def open(home: str | os.PathLike[str] | None = None, db: str | None = None) -> "Database":
    """The database in the data folder `home`, or on the PostgreSQL server at the URL `db`.

    They default to TIELINE_HOME (else ./tieline-data) and TIELINE_DB. The first write creates the store.
    """
    from tieline.api.database import Database
    from tieline.schema.location import Location

    return Database(Location.find(home, db))
