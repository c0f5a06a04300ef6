"""A point against the rest of its curve."""

from collections.abc import Iterator

import numpy as np

from tieline.etl.quality.findings import Finding
from tieline.etl.quality.slips import undone_slips
from tieline.etl.quality.states.curve import Curve, blaming, compared
from tieline.models.correlations import smoothing

_LONGEST_RUN = 2


def outliers(curves: list[Curve]) -> Iterator[Finding]:
    """Sources with too few points for a curve of their own make one together, except on solids."""
    short = [c for c in curves if len(c) < smoothing.FEWEST_POINTS and not c.is_frozen and c.kind.phase != "solid"]
    for curve in [*curves, *([Curve.pooled(short)] if len(short) > 1 else [])]:
        if len(curve) >= smoothing.FEWEST_POINTS and len(set(curve.temperature[[0, len(curve) // 2, -1]])) == 3:
            yield from _outliers(curve)


def _outliers(curve: Curve) -> Iterator[Finding]:
    kept, _ = smoothing.on_curve(curve.x, curve.y, curve.uncertainty, curve.kind.floor())
    if kept.all() or kept.sum() < max(4, 0.55 * len(curve)):
        return
    rest, strays = curve.take(kept), curve.take(~kept)
    expected = rest.expect(strays.temperature, strays.uncertainty)
    # Strays with no right point between them are one run.
    _, run, lengths = np.unique(np.cumsum(kept)[~kept], return_inverse=True, return_counts=True)
    is_one_phase = curve.kind.is_one_phase() and not curve.is_frozen
    for index, (y, tolerance, is_inside) in enumerate(zip(*expected, strict=True)):
        value = strays.value[index]
        miss = rest.to_y(value) - y
        if abs(miss) <= tolerance:
            continue
        is_alone = lengths[run[index]] <= _LONGEST_RUN
        # Beyond the last point, a step may be a change of phase, and a steep end a critical or glass transition.
        may_be_real = not is_inside and (not is_one_phase or _steepens(rest, strays.temperature[index], miss))
        slip = rest.slip(value, y, tolerance) if tolerance < (0.15 if may_be_real else 1) else None
        if may_be_real and not (slip and (is_one_phase or (is_alone and "decimal" in slip))):
            continue
        slip = slip or _temperature_slip(rest, strays.take([index]))
        if not slip and not ((is_one_phase or is_alone) and (is_inside or len(rest) > 4)):
            continue
        margin = 2 if is_inside else 3 if curve.kind.is_saturated else np.inf
        is_clear = is_one_phase and is_alone and len(rest) > 4 and abs(miss) > margin * tolerance
        message = (
            f"{strays.point(index)} is {compared(value, rest.from_y(y))} the {curve.amount(rest.from_y(y))} "
            f"that the other {len(rest)} points of its curve give there{blaming(slip)}"
        )
        if not (slip or is_one_phase):
            message += "; it may be of another phase or crystal form"
        yield Finding(int(strays.ids[index]), "curve_outlier", "suspect" if slip or is_clear else "warning", message)


def _steepens(rest: Curve, temperature: float, miss: float) -> bool:
    """The curve already bends that way at this end. A vapour pressure stays straight to its critical point."""
    if rest.kind.property == "vapor_pressure":
        return False
    bend = smoothing.estimate(rest.x, rest.y, rest.kind.x(np.array([temperature]))).bend[0]
    return bool(bend * miss > 0 and abs(bend) > abs(miss) / 50)


def _temperature_slip(rest: Curve, point: Curve) -> str | None:
    slips, temperatures = zip(*((s, t) for s, t in undone_slips(point.temperature[0], "K") if t > 0), strict=True)
    y, tolerance, is_inside = rest.expect(np.array(temperatures), point.uncertainty)
    # On a curve that changes little, almost any temperature would fit.
    fits = is_inside & (np.abs(rest.to_y(point.value) - y) < np.minimum(tolerance / 2, np.ptp(rest.y) / 50))
    return f"{slips[fits.argmax()]}, in the temperature" if fits.any() else None
