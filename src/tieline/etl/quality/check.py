"""Running the rules that compare values with each other."""

from tieline import progress
from tieline.etl.quality import joback_outliers, temperature_order
from tieline.etl.quality.constants import Scope, measured_constants
from tieline.etl.quality.findings import store_findings
from tieline.schema.store import Store
from tieline.warehouse.snapshot import snapshot

RULES = (temperature_order.RULE, joback_outliers.RULE)

# Values that failed a rule of their own load, or a review, are no evidence about others.
_DISCREDITED = """
    SELECT measurement_id FROM quality_flags WHERE severity = 'suspect' AND NOT list_contains(?, rule)
    UNION SELECT measurement_id FROM review QUALIFY last(decision) OVER (
        PARTITION BY measurement_id ORDER BY review_id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) = 'rejected'"""


def check(store: Store, scope: Scope = None) -> None:
    """Bring the flags up to date, in one revision if any change."""
    with progress.bar("Checking") as report, store.revision("check") as revision, snapshot(store.location) as warehouse:
        constants = measured_constants(warehouse, scope)
        discredited = warehouse.frame(_DISCREDITED, [[rule.name for rule in RULES]])["measurement_id"]
        constants = constants[~constants["measurement_id"].isin(discredited)]
        for done, rule in enumerate(RULES):
            report(done / len(RULES))
            if scope is None or not rule.needs_whole_store:
                store_findings(revision, warehouse, scope, rule, rule.find(constants))
