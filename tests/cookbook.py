"""The queries of docs/cookbook.md."""

import re
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).parents[1] / "docs"


class Query(NamedTuple):
    question: str
    sql: str
    has_packaged_rows: bool
    """It gives rows after a plain `tieline build`. The page says "Empty until" of the others."""
    runs_in_sqlite: bool


def cookbook_queries():
    sections = re.findall(
        r"^### ([^\n]+)\n(.*?)```sql\n(.*?)```", (DOCS / "cookbook.md").read_text("utf-8"), re.M | re.S
    )
    return [
        Query(question, sql, "Empty until" not in remark, "Not in SQLite" not in remark)
        for question, remark, sql in sections
    ]
