"""SQL for an analyst's login, which may read the server's views but not the tables that a warehouse is built from.

The views that a query names are fetched whole, as of one revision, and are kept only until it ends.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow.parquet as pq
import sqlalchemy as sa

from tieline.schema import bulk
from tieline.schema.location import Location
from tieline.schema.tables import arrow_schema_of
from tieline.schema.transactions import Transactions
from tieline.schema.views import views
from tieline.schema.views.correlations import FUNCTION_ROWS, FUNCTIONS
from tieline.warehouse.manifest import Manifest
from tieline.warehouse.snapshot import Snapshot, connect, words_of

_NEEDS_NO_ROWS = re.compile(r"\s*(show|describe)\b", re.IGNORECASE)


@contextmanager
def served_views(location: Location, query: str) -> Iterator[Snapshot]:
    words = set() if _NEEDS_NO_ROWS.match(query) else words_of(query)
    words |= words_of(FUNCTION_ROWS) if words & FUNCTIONS.keys() else set()
    with tempfile.TemporaryDirectory(prefix="tieline-") as temporary:
        folder, manifest, served = Path(temporary), Manifest(), sa.MetaData()
        (folder / "parts").mkdir()
        with Transactions(location).reading() as connection:
            served.reflect(connection, views=True, only=lambda name, _: name in views({}))
            for name, view in served.tables.items():
                schema = arrow_schema_of(view)
                with pq.ParquetWriter(folder / "parts" / name, schema) as writer:
                    for batch in bulk.select(connection, sa.select(view), schema) if name in words else ():
                        writer.write_batch(batch)
                manifest.columns[name], manifest.parts[name] = {}, [(name, 0)]
        with closing(connect(folder / "spill")) as engine:
            yield Snapshot(engine, folder, manifest, manifest.revision)
