"""A substance melts below its boiling point, and boils below its critical point."""

from collections.abc import Iterator

import pandas as pd

from tieline.etl.quality.expectations import failing_rows
from tieline.etl.quality.findings import Finding
from tieline.etl.quality.single_values import at_least

_ORDER = {"melting_temperature": "melting", "normal_boiling_temperature": "boiling", "critical_temperature": "critical"}
_AGREEMENT = 0.02


def find(constants: pd.DataFrame) -> Iterator[Finding]:
    values = constants[constants["property"].isin(_ORDER)]
    values = values.assign(rank=values["property"].map({key: rank for rank, key in enumerate(_ORDER)}))
    # Against the other property's most favourable value, so that one wrong value does not taint a right one.
    others = values.groupby(["inchikey", "rank", "property"])["value"].agg(["min", "max"]).reset_index()
    pairs = values.merge(others, on="inchikey", suffixes=("", "_other")).query("rank != rank_other")
    if pairs.empty:
        return
    is_lower = pairs["rank"] < pairs["rank_other"]
    pairs = pairs.assign(
        low=pairs["value"].where(is_lower, pairs["min"]), high=pairs["max"].where(is_lower, pairs["value"])
    )
    (failing,) = failing_rows(pairs[["low", "high"]], [at_least("high", "low", or_equal=False)])
    for pair in pairs.loc[failing].drop_duplicates("measurement_id").itertuples():
        peers = values[(values["inchikey"] == pair.inchikey) & (values["rank"] == pair.rank)]
        peers = peers[(peers["source"] != pair.source) & ((peers["value"] / pair.value - 1).abs() < _AGREEMENT)]
        side, other = ("below", pair.high) if pair.rank < pair.rank_other else ("above", pair.low)
        message = (
            f"the {_ORDER[pair.property]} temperature {pair.value:.6g} K is not {side} "
            f"the {_ORDER[pair.property_other]} temperature {other:.6g} K"
        )
        if len(peers):
            # Some substances do sublime at one atmosphere, as carbon dioxide does.
            yield Finding(
                pair.measurement_id,
                "temperature_order",
                "warning",
                f"{message}, but {peers['source'].iloc[0]} agrees with it",
            )
        else:
            yield Finding(pair.measurement_id, "temperature_order", "suspect", message)
