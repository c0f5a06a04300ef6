"""Several revisions that share one commit.

A small file's forty statements and its wait for the disk cost more than reading it. Fifty files pay for them once.
"""

import uuid
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, TypeAlias

import pyarrow as pa
import sqlalchemy as sa

from tieline.schema.revision import Revision, user
from tieline.schema.store import Store
from tieline.schema.tables import TABLES, arrow_schema, provenance

Rows: TypeAlias = pa.Table | Sequence[Mapping[str, Any]]


class NeedsOwnCommit(Exception):
    """The revision at work must read the warehouse, which has only what is committed."""


class RevisionGroup(Revision):
    """Holds rows back, and writes each table once. Any use of `connection` writes them first."""

    def __init__(self, first: Revision) -> None:
        self._first = first
        self.number, self._action, self.is_empty = first.number, "", True
        self._records: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
        self._tables: dict[str, list[pa.Table]] = defaultdict(list)
        self._ids: dict[str, dict[Any, int | None]] = defaultdict(dict)
        self._added: dict[str, set[int]] = defaultdict(set)
        self._values: set[Hashable] = set()

    def begin(self, action: str) -> None:
        """Go on to the next revision. One that added nothing gives up its number."""
        self.number += not self.is_empty
        self._action, self.is_empty = action, True

    @property
    def connection(self) -> sa.Connection:  # type: ignore[override]
        self.flush()
        return self._first.connection

    def to_search(self, values: set[Hashable], system_ids: set[int]) -> sa.Connection | None:
        """A connection that sees whichever of these values the group has had. None if there can be none at all."""
        is_repeat = not self._values.isdisjoint(values)
        self._values |= values
        if is_repeat:
            return self.connection
        return None if system_ids <= self._added["system"] else self._first.connection

    def new_ids(self, name: str, count: int = 1) -> range:
        return self._first.new_ids(name, count)

    def append(self, name: str, rows: Rows, is_replayed: bool = False) -> None:
        if len(rows) == 0:
            return
        if self.is_empty:
            self.is_empty, now = False, datetime.now(UTC).replace(tzinfo=None)
            record = {"token": uuid.uuid4().hex, "action": self._action, "author": user(), "created_at": now}
            self.append("revision", [record])
        if isinstance(rows, pa.Table):
            self._tables[name].append(rows.append_column("revision", pa.repeat(self.number, len(rows))))
        else:
            self._records[name] += [{**row, "revision": self.number} for row in rows]

    def append_new(self, name: str, rows: Rows) -> range:
        if isinstance(rows, pa.Table):
            return super().append_new(name, rows)
        (key,), ids = TABLES[name].primary_key, self.new_ids(name, len(rows))
        self.append(name, [{**row, key.name: id_} for row, id_ in zip(rows, ids, strict=True)])
        return ids

    def look_up(self, name: str, unique: str, keys: Iterable[Any]) -> dict[Any, int | None]:
        """The ids found so far. Asking for a whole group's keys at once spares each file a query."""
        known, column = self._ids[name], TABLES[name].c[unique]
        # Rows that are held back are known, so the store need not have them yet.
        if unknown := [key for key in keys if key not in known]:
            known.update(dict.fromkeys(unknown))
            query = sa.select(column, *column.table.primary_key)
            known.update(self._first.select_where_in(query, column, set(unknown)))
        return known

    def find_or_add(self, name: str, unique: str, rows: Iterable[Mapping[str, Any]]) -> tuple[dict[Any, int], set[Any]]:
        wanted: dict[Any, Mapping[str, Any]] = {}
        for row in rows:
            wanted.setdefault(row[unique], row)
        known: dict[Any, Any] = self.look_up(name, unique, wanted)
        missing = [key for key in wanted if known[key] is None]
        known.update(zip(missing, self.append_new(name, [wanted[key] for key in missing]), strict=True))
        self._added[name].update(known[key] for key in missing)
        return {key: known[key] for key in wanted}, set(missing)

    def flush(self) -> None:
        for name in filter((self._records.keys() | self._tables.keys()).__contains__, TABLES):
            schema = arrow_schema(name)
            parts = [pa.Table.from_struct_array(pa.array(self._records.pop(name, []), pa.struct(schema)))]
            self._first.is_empty = False  # Its own row of `revision` is among these.
            rows = pa.concat_tables(parts + self._tables.pop(name, []), promote_options="permissive")
            self._first.append(name, rows, is_replayed=True)


@contextmanager
def revision_group(store: Store) -> Iterator[RevisionGroup]:
    """Call `begin` before each revision's rows."""
    with store.revision("") as first:
        group = RevisionGroup(first)
        yield group
        last = group.number - group.is_empty
        group.connection.execute(provenance.store_state.update().values(last_revision=last))
