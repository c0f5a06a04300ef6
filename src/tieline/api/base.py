"""What the parts of the Python API share."""

import os
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tieline.errors import IdentityError, TielineError
from tieline.schema.location import Location

if TYPE_CHECKING:
    from tieline.schema.store import Store

PathLike = str | os.PathLike[str]
AsOf = int | str | date | None


def several(items: Any) -> list[Any]:
    return [] if items is None else [items] if isinstance(items, str | os.PathLike | Real) else list(items)


class Base:
    def __init__(self, location: Location) -> None:
        self.location = location

    def __repr__(self) -> str:
        return f"<tieline database in {self.location}>"

    @cached_property
    def store(self) -> "Store":
        from tieline.schema.store import Store

        return Store(self.location)

    def _require_properties(self, keys: Sequence[str]) -> None:
        from difflib import get_close_matches

        known = self.store.properties() if keys else {}
        for key in keys:
            if key not in known:
                close = [p.key for p in known.values() if key in p.aliases] or get_close_matches(key, known, 1)
                hint = f"Did you mean {close[0]}?" if close else "See `tieline properties`"
                raise TielineError(f"there is no property {key!r}. {hint}")

    def _inchikey(self, molecule: str) -> str:
        from tieline.warehouse.profile import find_structure

        return find_structure(self.store, molecule).inchikey

    def _inchikeys_in(self, path: Path) -> list[str]:
        from tieline.etl.molecule_lists import read_molecule_list
        from tieline.warehouse.lookup import identify_in

        inchikeys = set()
        for found in identify_in(
            self.store, [claim for text, claim in read_molecule_list(path) if text], use_names=True
        ):
            # Skipping one would let it into training unnoticed.
            if isinstance(found, IdentityError):
                raise TielineError(f"{path.name}: {found}")
            inchikeys.add(found.structure.inchikey)
        return sorted(inchikeys)
