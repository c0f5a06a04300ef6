"""Checks and fitted curves for values that depend on temperature, pressure or composition."""

import numpy as np

from tieline.etl.quality.findings import store_findings
from tieline.etl.quality.scope import Step
from tieline.etl.quality.states import correlations, rules, vle
from tieline.etl.quality.states.substances import ANCHORS, ON_CURVES, substances
from tieline.schema.store import Store

_CHECK = Step("check curves", str(rules.VERSIONS), f"({ON_CURVES}) OR property IN {ANCHORS}")
_FIT = Step("fit curves", correlations.VERSION, f"property IN {correlations.INPUTS + ANCHORS}")
_TEST = Step("test equilibria", f"{vle.VERSIONS} {correlations.VERSION}", f"property IN {vle.INPUTS + ANCHORS}")


def check_states(store: Store, everything: bool) -> None:
    """Flag the values that stray from their curve, from other sources, or from thermodynamics."""
    # Absurd values may overflow. The NaN that follows passes no comparison, so it is evidence of nothing.
    with _CHECK.running(store, everything) as (revision, warehouse, scope), np.errstate(all="ignore"):
        if scope:
            found = substances(warehouse, scope, ignored_rules=rules.VERSIONS)
            store_findings(revision, warehouse, scope, rules.VERSIONS, (f for one in found for f in rules.find(one)))


def fit_correlations(store: Store, everything: bool) -> None:
    """Bring `correlations` up to date, and then `consistency_tests`, which rests on it."""
    for step, update in ((_FIT, correlations.update), (_TEST, vle.update)):
        with step.running(store, everything) as (revision, warehouse, scope), np.errstate(all="ignore"):
            if scope:
                update(revision, warehouse, scope)
