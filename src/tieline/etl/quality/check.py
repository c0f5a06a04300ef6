"""Checking and recommending, in order. Each step works only on what has changed since it last ran."""

from tieline import progress
from tieline.etl.quality.evidence.step import check_constants
from tieline.etl.quality.recommend import recommend
from tieline.schema.store import Store


def check_load(store: Store) -> None:
    """What follows every load: the rules on constants, with the fits that are at hand, and the recommended values."""
    with progress.bar("Checking"):
        check_constants(store, may_refit=False)
        recommend(store)


def check_store(store: Store, everything: bool = False) -> None:
    """Every rule, and every recommendation. `everything` redoes what has not changed, too."""
    from tieline.etl.quality.states import check_states, fit_correlations

    with progress.bar("Checking"):
        check_constants(store, may_refit=True, everything=everything)
        recommend(store)
        check_states(store, everything)
        fit_correlations(store, everything)
