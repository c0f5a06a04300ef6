"""The rules for curves, in order. What one rule finds suspect is no evidence for those after it."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tieline.etl.quality.findings import Finding
from tieline.etl.quality.states import between_sources, saturation, within_curve
from tieline.etl.quality.states.curve import Curve
from tieline.etl.quality.states.substances import Substance

VERSIONS = {
    "temperature_scale": 1,
    "curve_outlier": 1,
    "above_critical_point": 1,
    "vapor_pressure_at_tb": 1,
    "curves_disagree": 1,
    "clausius_clapeyron": 1,
}


def find(substance: Substance) -> list[Finding]:
    findings: list[Finding] = []

    def apply(found: Iterable[Finding], is_evidence_against: bool = False) -> None:
        new = list(found)
        findings.extend(new)
        if ids := [finding.measurement_id for finding in new if finding.severity == "suspect" or is_evidence_against]:
            for kind, curves in substance.curves.items():
                left = (curve.take(~np.isin(curve.ids, ids)) for curve in curves)
                substance.curves[kind] = [curve for curve in left if len(curve)]

    def each_kind(rule: Callable[[list[Curve]], Iterator[Finding]], last: bool | None = None) -> Iterator[Finding]:
        for kind, curves in substance.curves.items():
            if last is None or last == (kind.property == "enthalpy_of_vaporization"):
                yield from rule(curves)

    apply(each_kind(between_sources.temperature_scales))
    # Even a doubtful point would spoil what its curve says nearby.
    apply(each_kind(within_curve.outliers), is_evidence_against=True)
    apply(saturation.boiling_temperature(substance))
    apply(saturation.above_critical_point(substance), is_evidence_against=True)
    apply(each_kind(between_sources.disagreements, last=False), is_evidence_against=True)
    # The slope of the vapour pressure can settle what two sources of enthalpies could not.
    apply(saturation.clausius_clapeyron(substance))
    if not saturation.association(substance):
        apply(each_kind(between_sources.disagreements, last=True))
    return findings
