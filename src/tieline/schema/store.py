"""The system of record: SQLite in the data folder, or PostgreSQL."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from tieline.chem.properties import CATALOGUE, Property
from tieline.errors import TielineError
from tieline.schema import catalogue, upgrade
from tieline.schema.files import FileStore
from tieline.schema.location import SCHEMA_VERSION, Location
from tieline.schema.locks import locked
from tieline.schema.revision import Revision
from tieline.schema.tables import provenance
from tieline.schema.views import views
from tieline.schema.views.correlations import FUNCTIONS

_SETUP_LOCK = int.from_bytes(b"tieline")


class Store:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.files = FileStore(location.home / "files", location.files_url)
        self._is_sqlite = location.server_url is None
        # No pool: an idle connection would outlive a server restart or a restored file.
        url = "sqlite://" if self._is_sqlite else "postgresql+psycopg://"
        self._engine = sa.create_engine(url, creator=location.connect, poolclass=sa.NullPool)
        self._is_ready = False

    def exists(self) -> bool:
        if self._is_sqlite and not self.location.sqlite_path.exists():
            return False
        with self._transaction() as connection:
            return upgrade.stored_version(connection) is not None

    def require(self) -> None:
        """Raises TielineError if there is no store yet."""
        if not self._is_ready and not self.exists():
            raise TielineError(f"there is no store in {self.location} yet: run `tieline build` or `tieline ingest`")
        self._prepare()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        self.require()
        with self._transaction() as connection:
            yield connection

    @contextmanager
    def revision(self, action: str) -> Iterator[Revision]:
        """Wait for the write lock, and commit at the end. If nothing was appended, no revision is made."""
        self._prepare()
        with self._transaction(is_write=True) as connection:
            revision = Revision(connection, action)
            yield revision
            if not revision.is_empty:
                connection.commit()

    def properties(self) -> dict[str, Property]:
        """The catalogue, which is the packaged one until the store exists."""
        if not self._is_ready and not self.exists():
            return CATALOGUE
        with self.reading() as connection:
            return catalogue.read_catalogue(connection)

    def add_property(self, entry: Property) -> None:
        with self.revision(f"add property {entry.key}") as revision:
            if entry.key in catalogue.read_catalogue(revision.connection):
                raise TielineError(f"the property {entry.key} exists already")
            catalogue.add_properties(revision, [entry])
            update_views(revision.connection)

    @contextmanager
    def _transaction(self, is_write: bool = False, foreign_keys: bool = True) -> Iterator[sa.Connection]:
        """Rolled back unless the caller commits."""
        try:
            with self._engine.connect() as connection:
                if self._is_sqlite:
                    connection.exec_driver_sql(f"PRAGMA foreign_keys = {int(foreign_keys)}")
                    if is_write:
                        connection.exec_driver_sql("PRAGMA synchronous = FULL")
                        connection.exec_driver_sql("PRAGMA cache_size = -131072")
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_write else "BEGIN")
                yield connection
        except (sa.exc.DBAPIError, self._engine.dialect.loaded_dbapi.Error) as error:
            cause = str(getattr(error, "orig", error)).strip().split("\n")[0]
            raise TielineError(f"the store in {self.location} failed: {cause}") from error

    def _prepare(self) -> None:
        """Create or upgrade whatever is behind this release."""
        if self._is_ready:
            return
        self.location.home.mkdir(parents=True, exist_ok=True)
        if not self._is_up_to_date():
            with locked(self.location.home / "setup.lock"):
                if self._is_sqlite:
                    with self._engine.connect() as connection:
                        connection.exec_driver_sql("PRAGMA page_size = 16384")
                        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                # With foreign keys on, rebuilding a SQLite table would delete the rows that refer to it.
                with self._transaction(is_write=True, foreign_keys=False) as connection:
                    if not self._is_sqlite:
                        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_SETUP_LOCK)))
                    upgrade.migrate(connection)
                    revision = Revision(connection, "add the packaged properties")
                    catalogue.add_properties(revision, CATALOGUE.values())
                    if revision.is_empty:
                        connection.execute(provenance.store_state.update().values(last_revision=revision.number - 1))
                    update_views(connection)
                    connection.commit()
        self._is_ready = True

    def _is_up_to_date(self) -> bool:
        if not self.exists():
            return False
        with self._transaction() as connection:
            version = upgrade.stored_version(connection) or ""
            if version > SCHEMA_VERSION:
                raise TielineError(
                    f"the store in {self.location} has schema version {version}, and this release of tieline reads "
                    f"up to {SCHEMA_VERSION}: install a newer release"
                )
            return (
                version == SCHEMA_VERSION
                and CATALOGUE.keys() <= catalogue.property_ids(connection).keys()
                and connection.scalar(sa.select(provenance.store_state.c.views_digest))
                == _digest(views(catalogue.constant_units(connection)))
            )


def update_views(connection: sa.Connection) -> None:
    definitions = views(catalogue.constant_units(connection))
    upgrade.replace_views(connection, definitions)
    connection.execute(provenance.store_state.update().values(views_digest=_digest(definitions)))


def _digest(definitions: Any) -> str:
    return hashlib.sha256(repr((definitions, FUNCTIONS)).encode()).hexdigest()
