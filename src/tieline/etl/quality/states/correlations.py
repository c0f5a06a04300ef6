"""One fitted curve per molecule and property, stored with the measurements that it rests on."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tieline.etl.quality.scope import Scope
from tieline.etl.quality.states.curve import Curve
from tieline.etl.quality.states.substances import Substance, substances
from tieline.models.correlations import fitting
from tieline.schema import catalogue
from tieline.schema.revision import Revision
from tieline.schema.views.correlations import COEFFICIENTS
from tieline.warehouse.snapshot import Snapshot

VERSION = "1"
_FITTED = ("vapor_pressure", "saturated_liquid_density", "enthalpy_of_vaporization")
INPUTS = (*_FITTED, "boiling_temperature", "density")

# Not through the view, which leaves out a molecule that was merged into another.
_STANDING = f"""
    SELECT molecule_id, property, correlation_id, form, [{", ".join(COEFFICIENTS)}] AS coefficients,
        list_sort(list(measurement_id)) AS inputs
    FROM correlation JOIN correlation_input USING (correlation_id) JOIN property USING (property_id)
    ANTI JOIN correlation_withdrawal USING (correlation_id)
    WHERE molecule_id IN (SELECT molecule_id FROM system WHERE {{}}) GROUP BY ALL ORDER BY correlation_id"""


class _Correlation(NamedTuple):
    fit: fitting.Fit
    inputs: NDArray[np.int64]
    columns: dict[str, Any]


def update(revision: Revision, warehouse: Snapshot, scope: Scope) -> None:
    """Withdraw each curve in scope that would now come out differently, and store its successor if it has one."""
    wanted = {
        (substance.molecule_id, key): correlation
        for substance in substances(warehouse, scope, properties=f"property IN {INPUTS}")
        for key in _FITTED
        if (correlation := next(_candidates(substance, key), None))
    }
    standing = warehouse.arrow(_STANDING.format(scope.has_subject), scope=scope.table)
    outdated = []
    for old, inputs in zip(standing.drop_columns("inputs").to_pylist(), standing["inputs"], strict=True):
        new = wanted.get((old["molecule_id"], old["property"]))
        if (
            new
            and new.fit.curve.form == old["form"]
            and np.array_equal(new.inputs, inputs.values.to_numpy())
            # The last digits depend on the machine.
            and np.allclose(new.fit.curve.coefficients, old["coefficients"], rtol=1e-5, atol=0)
        ):
            del wanted[old["molecule_id"], old["property"]]
        else:
            outdated.append({"correlation_id": old["correlation_id"]})
    revision.append_new("correlation_withdrawal", outdated)
    if wanted:
        _append(revision, wanted)


def _candidates(substance: Substance, key: str) -> Iterator[_Correlation]:
    curves = substance.saturated(key)
    reference = [curve for curve in curves if curve.is_reference]
    # Two points show no scatter, so they do not displace a reference equation.
    choices = [([curve for curve in curves if not curve.is_reference], 3 if reference else 2), (reference, 2)]
    for chosen, fewest in choices:
        if chosen and (correlation := _fit(substance, key, chosen, fewest)):
            yield correlation


def _fit(substance: Substance, key: str, curves: list[Curve], fewest: int) -> _Correlation | None:
    critical = substance.constant("critical_temperature", *curves)
    constants = [critical]
    pool = Curve.pooled(curves)
    temperature, value, uncertainty = pool.temperature, pool.value, pool.stated_uncertainty / pool.value
    if any(curve.has_inferred_phase for curve in curves):
        constants += map(substance.constant, ("melting_temperature", "normal_boiling_temperature"))
    if key == "enthalpy_of_vaporization" and not pool.is_reference:
        boiling, enthalpy = map(substance.constant, ("normal_boiling_temperature", "enthalpy_of_vaporization_at_tb"))
        is_measured = any(c.origin == "experimental" for c in substance.claims["enthalpy_of_vaporization_at_tb"])
        if is_measured and boiling.value > 0 and enthalpy.value > 0 and not boiling.value >= critical.value:
            constants += [boiling, enthalpy]
            place = np.searchsorted(temperature, boiling.value)
            temperature, value = np.insert(temperature, place, boiling.value), np.insert(value, place, enthalpy.value)
            uncertainty = np.insert(uncertainty, place, (enthalpy.uncertainty or 0) / enthalpy.value)
    # Copies count once, and there is no liquid from the critical point up.
    used = np.zeros(len(value), bool)
    used[np.unique(temperature + 1j * value, return_index=True)[1]] = True
    used &= ~(temperature >= critical.value)
    points = temperature[used], value[used], uncertainty[used]
    if np.count_nonzero(np.diff(points[0])) + 1 < fewest:
        return None
    if key == "vapor_pressure":
        pressure = substance.constant("critical_pressure", *curves)
        fit = fitting.fit_vapor_pressure(*points, critical.value, pressure.value)
        constants += [pressure] if fit and fit.curve.form == "wagner" else []
    elif key == "saturated_liquid_density":
        fit = fitting.fit_liquid_density(*points, critical.value)
    else:
        fit = fitting.fit_enthalpy_of_vaporization(*points, critical.value)
    if not fit or not np.isfinite(fit.covariance).all():
        return None
    origin, sources = "reference" if pool.is_reference else "experimental", sorted({c.source for c in curves})
    named = " and ".join(sources) if len(sources) < 3 else f"{len(sources)} sources"
    also = ", one of them the best value at the boiling point" * (len(value) > len(pool))
    columns = {
        "form": fit.curve.form,
        **dict(zip(COEFFICIENTS, fit.curve.coefficients, strict=True)),
        "critical_temperature_k": critical.value if critical.inputs else None,
        "min_temperature_k": points[0][0],
        "max_temperature_k": points[0][-1],
        "n_points": len(points[0]),
        "rms_deviation": fit.rms_deviation,
        "origin": origin,
        "reason": f"{len(fit.terms)} coefficients fitted to {len(points[0])} {origin} points from {named}{also}",
    }
    ids = [pool.ids[~(pool.temperature >= critical.value)], *(np.array(c.inputs, np.int64) for c in constants)]
    return _Correlation(fit, np.unique(np.concatenate(ids)), columns)


def _append(revision: Revision, correlations: dict[tuple[int | None, str], _Correlation]) -> None:
    property_ids = catalogue.property_ids(revision.connection)
    ids = revision.append_new(
        "correlation",
        [
            new.columns | {"molecule_id": molecule_id, "property_id": property_ids[key]}
            for (molecule_id, key), new in correlations.items()
        ],
    )
    inputs = [new.inputs for new in correlations.values()]
    revision.append(
        "correlation_input",
        pa.table({"correlation_id": np.repeat(ids, list(map(len, inputs))), "measurement_id": np.concatenate(inputs)}),
    )
    revision.append(
        "correlation_covariance",
        [
            {"correlation_id": id_, "parameter": COEFFICIENTS[i], "other_parameter": COEFFICIENTS[j], "covariance": v}
            for id_, (fit, _, _) in zip(ids, correlations.values(), strict=True)
            for (i, j), v in zip(product(fit.terms, repeat=2), fit.covariance.ravel().tolist(), strict=True)
        ],
    )
