"""Distributed charges as `train`, `predict` and `models` reach them."""

from collections.abc import Sequence

import pandas as pd

from tieline.errors import TielineError
from tieline.models.charges import grids, stored
from tieline.models.charges.distributed import ChargeModel
from tieline.models.charges.training import read_grids, train, unseen
from tieline.models.predictions import Request
from tieline.models.registry import Version
from tieline.schema.store import Store
from tieline.warehouse.snapshot import Snapshot

__all__ = ["compare", "predict", "train"]


def predict(store: Store, versions: Sequence[Version], request: Request) -> pd.DataFrame:
    raise TielineError("charges give a potential at each point in space, not one value: use `tieline charges show`")


def compare(store: Store, warehouse: Snapshot, first: Version, second: Version) -> pd.DataFrame:
    """On the points of today's grids that neither was fitted to, in volts."""
    if first.scope != second.scope or first.scope is None:
        raise TielineError("the versions are not of the same molecule: see `tieline models list charges`")
    rows = stored.of_one_level(stored.grid_rows(warehouse, [first.scope]))
    if rows.empty:
        raise TielineError("the store no longer has an accepted grid of their molecule")
    both = [(version, version.arrays(store)) for version in (first, second)]
    points = unseen(read_grids(store, rows), [(arrays, version.seed) for version, arrays in both])
    table = []
    for version, arrays in both:
        found = grids.scores(ChargeModel.from_arrays(arrays), points)
        shown = {name: value for name, value in found.items() if name in ("n", "mae") or name.startswith("rmse")}
        named = {"model": version.model, "version": version.version, "property": version.property}
        table.append(named | {"charges": len(arrays["charges_e"])} | dict(sorted(shown.items())))
    return pd.DataFrame(table)
