"""The data dictionary: every view and column, with its type and meaning."""

from typing import NamedTuple

from tieline.schema.views import describe_view_column
from tieline.warehouse.snapshot import Snapshot


class Entry(NamedTuple):
    column: str
    type: str
    description: str


def columns_of(warehouse: Snapshot, name: str) -> list[Entry]:
    described = warehouse.execute(f"DESCRIBE {name}").fetchall()
    return [
        Entry(column, kind, describe_view_column(name, warehouse.views[name], column)) for column, kind, *_ in described
    ]


def as_markdown(warehouse: Snapshot) -> str:
    sections = []
    for name, view in warehouse.views.items():
        rows = [
            f"| `{entry.column}` | {entry.type.lower()} | {entry.description} |"
            for entry in columns_of(warehouse, name)
        ]
        sections.append(
            "\n".join([f"## {name}", "", f"{view.row_is}.", "", "| Column | Type | Meaning |", "|---|---|---|", *rows])
        )
    return "\n\n".join(sections) + "\n"
