"""Where a store and its files are. Imports only the standard library, as the quick path of `tieline sql` needs."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tieline.errors import TielineError

SCHEMA_VERSION = "0001"
"""The latest Alembic migration."""

_POSTGRESQL_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")


@dataclass(frozen=True)
class Location:
    home: Path
    """The data folder: the embedded store, the warehouse, and original and model files."""
    server_url: str | None = field(default=None, repr=False)
    """A PostgreSQL URL in place of the embedded store. It may hold a password."""
    files_url: str | None = field(default=None, repr=False)
    """Shared storage for original and model files, as a folder or an fsspec URL. It may hold a password too."""

    @classmethod
    def find(cls, home: str | os.PathLike[str] | None = None, db: str | None = None) -> "Location":
        """From the arguments, else TIELINE_HOME and TIELINE_DB, else ./tieline-data."""
        folder = Path(home or os.environ.get("TIELINE_HOME") or "tieline-data").expanduser().resolve()
        url = db or os.environ.get("TIELINE_DB") or None
        if url and not _POSTGRESQL_SCHEME.match(url):
            raise TielineError("--db and TIELINE_DB take a PostgreSQL URL, such as postgresql://user@host/database")
        url = url and _POSTGRESQL_SCHEME.sub("postgresql://", url, count=1)
        return cls(folder, url, os.environ.get("TIELINE_FILES") or None)

    @property
    def sqlite_path(self) -> Path:
        return self.home / "store.sqlite"

    @property
    def warehouse(self) -> Path:
        return self.home / "warehouse"

    def __str__(self) -> str:
        return "the PostgreSQL database" if self.server_url else str(self.home)

    def connect(self) -> Any:
        """A plain DB-API connection. On SQLite, transactions are the caller's to begin."""
        if self.server_url is None:
            # A writer waits for another's load, however long that is.
            return sqlite3.connect(self.sqlite_path, timeout=24 * 3600, isolation_level=None, check_same_thread=False)
        import psycopg

        try:
            timeout = os.environ.get("PGCONNECT_TIMEOUT", "10")
            return psycopg.connect(self.server_url, connect_timeout=timeout, client_encoding="utf8")
        except psycopg.Error as error:
            raise TielineError(f"cannot connect to PostgreSQL: {self._without_password(str(error))}") from None

    def _without_password(self, message: str) -> str:
        # libpq quotes the parts of a URL that it cannot parse, and an unescaped @ moves the rest into the host.
        url = self.server_url or ""
        passwords = re.findall(r"://[^:/]*:(.*)@", url) + re.findall(r"password=([^&]*)", url)
        for part in (part for password in passwords for part in (password, *re.split("[@/:]", password)) if part):
            message = message.replace(part, "***")
        return " ".join(message.split("\n")[0].split())

    def latest_token(self) -> str | None:
        """The random id of the latest revision. None if there is no store of this release's schema."""
        if self.server_url is None and not self.sqlite_path.exists():
            return None
        with closing(self.connect()) as connection, _missing_tables_ignored(connection):
            row = connection.execute(
                "SELECT token FROM revision, store_state, alembic_version "
                f"WHERE revision = last_revision AND version_num = '{SCHEMA_VERSION}'"
            ).fetchone()
            return row[0] if row else None
        return None


@contextmanager
def _missing_tables_ignored(connection: Any) -> Iterator[None]:
    # The full path that follows opens the store properly, and reports what is wrong with it.
    try:
        yield
    except connection.DatabaseError:
        return
