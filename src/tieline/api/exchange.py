"""The part of the Python API that writes and reads bundles."""

from pathlib import Path
from typing import TYPE_CHECKING

from tieline.api.base import AsOf, Base, PathLike

if TYPE_CHECKING:
    from tieline.warehouse.export import Bundle


class Exchange(Base):
    def export(self, folder: PathLike, *, include_restricted: bool = False, as_of: AsOf = None) -> "Bundle":
        """Write one revision as Parquet files with a description. Restricted sources are left out unless asked for."""
        from tieline.warehouse.export import export

        return export(self.location, Path(folder), include_restricted, as_of)
