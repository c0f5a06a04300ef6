"""Matching the rows of a bundle with those of a store, in DuckDB, from what the schema says of each table.

For each table there are, in turn:

    given_TABLE    the bundle's rows
    linked_TABLE   those rows with the store's ids in their foreign keys, less any that refer to a row that is not taken
    found_TABLE    given_id and id of each row that the store has
    map_TABLE      given_id, id and is_new of each row that is found or taken
    moved_TABLE    the linked rows under their ids in the store, with given_id and is_new

A table with a key of several columns holds parts of the row that its first column names. Parts have only
moved_TABLE, and are new if that row is. A revision is known in every store by its date, to the microsecond.
"""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from tieline.schema.tables import TABLES
from tieline.warehouse.snapshot import Snapshot

DATE = "made_at"


def key_of(name: str) -> str:
    return TABLES[name].primary_key.columns[0].name


def is_part(name: str) -> bool:
    return len(TABLES[name].primary_key) > 1


def links_of(name: str) -> dict[str, str]:
    """The table that each foreign key refers to."""
    keys = sorted(TABLES[name].foreign_keys, key=lambda link: link.parent.name)
    return {link.parent.name: link.column.table.name for link in keys}


def content_of(name: str, but: Collection[str] = ()) -> list[str]:
    """The columns that say what a row is: all but its id and its revisions."""
    skipped = {key_of(name), "revision", *(c for c, target in links_of(name).items() if target == "revision"), *but}
    return [column.name for column in TABLES[name].columns if column.name not in skipped]


def unique_of(name: str) -> list[str] | None:
    uniques = [c.columns for c in TABLES[name].constraints if isinstance(c, sa.UniqueConstraint)]
    return min((columns.keys() for columns in uniques if not any(c.nullable for c in columns)), default=None)


def same(columns: Sequence[str], one: str = "g", other: str = "s") -> str:
    return " AND ".join(f"{one}.{column} IS NOT DISTINCT FROM {other}.{column}" for column in columns)


class Matching:
    def __init__(self, warehouse: Snapshot) -> None:
        self.warehouse = warehouse

    def run(self, statement: str) -> list[Any]:
        self.warehouse.define(statement)
        return self.warehouse.connection.execute(statement).fetchall()

    def count(self, rows: str) -> int:
        return int(self.run(f"SELECT count(*) FROM {rows}")[0][0])

    def store_has(self, name: str) -> bool:
        return bool(self.warehouse.files[name])

    def with_store_ids(self, name: str) -> str:
        """A query of the given rows. `is_new` is that of the row that the first foreign key of a part names."""
        joins, replaced, kept = [], ["g.revision AS revision"], ["true"]
        for column, target in links_of(name).items():
            if target != "revision":
                joins.append(f"LEFT JOIN map_{target} to_{column} ON to_{column}.given_id = g.{column}")
                replaced.append(f"to_{column}.id AS {column}")
                kept.append(f"(g.{column} ISNULL OR to_{column}.id NOTNULL)")
        is_new = f", to_{key_of(name)}.is_new" * is_part(name)
        return f"""SELECT g.* REPLACE ({", ".join(replaced)}){is_new} FROM given_{name} g {" ".join(joins)}
            WHERE {" AND ".join(kept)}"""

    def link(self, name: str, where: str = "true") -> None:
        self.run(f"CREATE TABLE linked_{name} AS FROM ({self.with_store_ids(name)}) WHERE {where}")
        self.run(f"CREATE TABLE found_{name} (given_id BIGINT, id BIGINT)")

    def sides(self, name: str, parts: Sequence[str] = ()) -> tuple[str, str]:
        """The linked and the stored rows, each with its date, and with a digest of its rows in each of `parts`."""
        key = key_of(name)

        def side(rows: str, prefix: str) -> str:
            digests = "".join(f" LEFT JOIN ({self.digest(part, prefix)}) USING ({key})" for part in parts)
            dates = f"SELECT revision, created_at AS {DATE} FROM {prefix}revision"
            return f"(FROM {rows} JOIN ({dates}) USING (revision){digests})"

        return side(f"linked_{name}", "given_"), side(name, "")

    def digest(self, part: str, prefix: str) -> str:
        """A query of the owner's id, as that side has it, and PART_digest."""
        joins, cells = [], []
        for column in content_of(part):
            if prefix and (target := links_of(part).get(column)):
                joins.append(f"JOIN map_{target} to_{column} ON to_{column}.given_id = {column}")
                cells.append(f"to_{column}.id")
            else:
                # SQLite does not keep the sign of a zero.
                cells.append(f"p.{column}" + " + 0" * isinstance(TABLES[part].c[column].type, sa.Double))
        text = f"row({', '.join(cells)})::TEXT"
        return f"""SELECT {key_of(part)}, bit_xor(md5_number({text})) AS {part}_digest
            FROM {prefix}{part} p {" ".join(joins)} GROUP BY 1"""

    def find(self, name: str, columns: Sequence[str], given: str, stored: str, is_shared: bool = False) -> None:
        """Pair the rows that are still single and agree in `columns`. Several that agree pair up in order.

        With `is_shared`, a stored row need not be single.
        """
        if not self.store_has(name) or self.count(f"found_{name}") == self.count(f"linked_{name}"):
            return
        key, listed = key_of(name), ", ".join(columns)
        turn = f"row_number() OVER (PARTITION BY {listed} ORDER BY {key})"
        if_single = "" if is_shared else f"ANTI JOIN found_{name} f ON f.id = {key}"
        self.run(
            f"""INSERT INTO found_{name}
            WITH single AS MATERIALIZED (
                SELECT {key}, {listed} FROM {given} ANTI JOIN found_{name} f ON f.given_id = {key}),
            g AS (SELECT *, {turn} AS turn FROM single),
            s AS (SELECT {key}, {listed}, {turn} AS turn FROM {stored} s {if_single}
                SEMI JOIN single g ON {same(columns)})
            SELECT g.{key}, s.{key} FROM g JOIN s ON {same([*columns, "turn"])}"""
        )

    def find_by_content(self, name: str, but: Collection[str] = (), parts: Sequence[str] = ()) -> None:
        """First the rows that came from the same revision, then any that say the same."""
        columns, sides = [*content_of(name, but), *(f"{part}_digest" for part in parts)], self.sides(name, parts)
        self.find(name, [*columns, DATE], *sides)
        self.find(name, columns, *sides)

    def number(self, name: str) -> None:
        """Give ids to the linked rows that were not found. They keep their own where those are free."""
        key = key_of(name)
        self.run(
            f"""CREATE OR REPLACE TABLE map_{name} AS SELECT given_id, id, false AS is_new FROM found_{name}
            UNION ALL SELECT {key},
                greatest({key}, (SELECT coalesce(max({key}), 0) FROM {name}) + row_number() OVER (ORDER BY {key})), true
            FROM linked_{name} ANTI JOIN found_{name} f ON f.given_id = {key};
            CREATE OR REPLACE VIEW moved_{name} AS SELECT l.* REPLACE (m.id AS {key}), given_id, is_new
            FROM linked_{name} l JOIN map_{name} m ON given_id = {key}"""
        )

    def move_parts(self, name: str) -> None:
        self.run(f"CREATE VIEW IF NOT EXISTS moved_{name} AS {self.with_store_ids(name)}")
