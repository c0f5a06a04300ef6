"""The list of Parquet files that make up one revision. Replacing it publishes a new one."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from tieline.schema.files import flush_to_disk
from tieline.schema.location import SCHEMA_VERSION


@dataclass
class Manifest:
    schema: str = SCHEMA_VERSION
    revision: int = 0
    token: str = ""
    constants: list[tuple[str, str, int]] = field(default_factory=list)
    """Key, unit and revision of each constant in the catalogue."""
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each table's columns and DuckDB types."""
    parts: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    """Each table's files and their row counts, oldest first."""
    last_keys: dict[str, int] = field(default_factory=dict)
    """Each table's highest published key."""

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """An empty manifest if the warehouse is missing, damaged or of another schema: it is only a cache."""
        try:
            manifest = cls(**json.loads((folder / "manifest.json").read_bytes()))
            return manifest if manifest.schema == SCHEMA_VERSION and manifest.is_whole(folder) else cls()
        except (OSError, ValueError, TypeError, AttributeError):
            return cls()

    def is_whole(self, folder: Path) -> bool:
        return self.files() <= {path.name for path in folder.glob("parts/*")}

    def write(self, folder: Path) -> None:
        partial = folder / "manifest.partial"
        partial.write_text(json.dumps(vars(self)))
        flush_to_disk(partial)
        partial.replace(folder / "manifest.json")

    def files(self) -> set[str]:
        return {name for parts in self.parts.values() for name, _ in parts}
