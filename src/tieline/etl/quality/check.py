"""Checking and recommending, in order. Each step works only on what has changed since it last ran."""

from tieline import progress
from tieline.etl.quality import joback_outliers, temperature_order
from tieline.etl.quality.constants import measured_constants
from tieline.etl.quality.findings import store_findings
from tieline.etl.quality.recommend import recommend
from tieline.etl.quality.scope import WHOLE_STORE, Step
from tieline.schema.store import Store
from tieline.warehouse.snapshot import snapshot

_RULES = {"temperature_order": 1, "joback_outlier": 1}
_STEP = Step("check constants", str(_RULES), "is_constant")


def check_constants(store: Store, refit: bool) -> None:
    with store.revision("check constants") as revision, snapshot(store.location) as warehouse:
        if scope := WHOLE_STORE if refit else _STEP.pending(warehouse):
            constants = measured_constants(warehouse, scope, _RULES)
            findings = [*temperature_order.find(constants), *(joback_outliers.find(constants) if refit else ())]
            store_findings(revision, warehouse, scope, _RULES if refit else {"temperature_order": 1}, findings)
            if _STEP.pending(warehouse):
                _STEP.done(revision)


def check_load(store: Store) -> None:
    """What follows every load: the rules on constants, and their recommended values."""
    with progress.bar("Checking"):
        check_constants(store, refit=False)
        recommend(store)


def check_store(store: Store, everything: bool = False) -> None:
    """Every rule, and every recommendation. `everything` redoes what has not changed, too."""
    from tieline.etl.quality.states import check_states, fit_correlations

    with progress.bar("Checking"):
        check_constants(store, refit=True)
        recommend(store)
        check_states(store, everything)
        fit_correlations(store, everything)
