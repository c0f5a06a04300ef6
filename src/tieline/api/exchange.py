"""The part of the Python API that writes and reads bundles."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tieline.api.base import AsOf, Base, PathLike, several

if TYPE_CHECKING:
    from tieline.etl.importing.importer import Imported
    from tieline.warehouse.export import Bundle


class Exchange(Base):
    def export(
        self,
        folder: PathLike,
        *,
        sql: str | Mapping[str, str] | None = None,
        format: str | Sequence[str] | None = None,
        include_restricted: bool = False,
        include_originals: bool = False,
        as_of: AsOf = None,
    ) -> "Bundle":
        """Write one revision as Parquet files with a description. Restricted sources are left out unless asked for.

        `sql` is a query, or several by table name, to write in place of the whole store. `format` adds "csv" or
        "xlsx" files. `include_originals` adds the files that were loaded.
        """
        from tieline.warehouse.export import export

        queries = {"result": sql} if isinstance(sql, str) else sql
        return export(
            self.location,
            Path(folder),
            include_restricted,
            as_of,
            queries=queries,
            formats=several(format),
            include_originals=include_originals,
        )

    def import_(self, bundle: PathLike) -> "Imported":
        """Merge a bundle, as a folder or a zip file, into the store. Rows that it has already are not added again."""
        from tieline.etl.importing.importer import import_bundle

        return import_bundle(self.store, Path(bundle))
