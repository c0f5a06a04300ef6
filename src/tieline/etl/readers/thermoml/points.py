"""Points: joined across data sets, then written as rows."""

from collections import defaultdict, deque
from collections.abc import Iterable

from tieline.chem.vocabulary import Phase
from tieline.etl.batch import BatchBuilder
from tieline.etl.readers.base import Options
from tieline.etl.readers.thermoml.compositions import RATIOS, Share, composition
from tieline.etl.readers.thermoml.datasets import Point, Reading


def join(known: list[Point], additions: list[Point]) -> None:
    """Add one data set's points to those of the same components and phases.

    ThermoML gives the pressure and the vapour composition of one equilibrium in separate data sets. A point
    completes an earlier one that agrees with all its conditions and lacks its results. Repeats pair up in order.
    """
    if not additions:
        return
    conditions = [r.quantity.slot for r in additions[0].readings if r.quantity.is_condition]
    results = {r.quantity.slot for point in additions for r in point.readings if not r.quantity.is_condition}
    waiting: dict[tuple[float | None, ...], deque[Point]] = defaultdict(deque)
    for point in known:
        if not point.fault and results.isdisjoint(point.fixed):
            waiting[tuple(map(point.fixed.get, conditions))].append(point)
    for point in additions:
        if not point.fault and (matches := waiting[tuple(map(point.fixed.get, conditions))]):
            earlier = matches.popleft()
            earlier.readings += [reading for reading in point.readings if not reading.quantity.is_condition]
            earlier.fixed |= point.fixed
        else:
            known.append(point)


def write(point: Point, builder: BatchBuilder, options: Options) -> None:
    raw_text = "; ".join(f"{reading.quantity.label} = {reading.raw_text}" for reading in point.readings)
    builder.row(point.record, point.subject, raw_text)
    if point.fault:
        builder.problem(point.fault)
        return

    shares = _shares_by_phase(point.readings) if len(point.subject.components) > 1 else {}
    phases = {phase: composition(parts, point.subject.components) for phase, parts in shares.items()}
    values = []
    for reading in point.readings:
        quantity = reading.quantity
        if quantity.name in RATIOS:
            is_in_composition = phases.get(quantity.phase or "overall") and reading.qualifier is None
            if quantity.is_condition and (is_in_composition or not phases):
                continue
            # What does not add up to a composition can still be kept as a value of its own.
            if not (quantity.column or is_in_composition):
                builder.problem(f"{quantity.label!r} and the other amounts do not give the composition of the phase")
                return
        values.append(reading)

    for phase, found in phases.items():
        if found:
            for component, amount in found[1].items():
                builder.composition(phase, component, amount, found[0])
    temperature, pressure = point.fixed.get("temperature"), point.fixed.get("pressure")
    for quantity, record, raw, value, uncertainty, qualifier in values:
        if value is None:
            builder.problem("it is not a number", quantity.label, raw)
        elif quantity.column:
            has_state = not options.properties[quantity.column.property].is_constant
            builder.value(
                quantity.column,
                value,
                raw,
                uncertainty=uncertainty,
                qualifier=qualifier,
                temperature_k=temperature if has_state else None,
                pressure_pa=pressure if has_state else None,
                component=quantity.component,
                number=record,
            )


def _shares_by_phase(readings: Iterable[Reading]) -> dict[Phase, list[Share]]:
    shares = defaultdict(list)
    for quantity, _, _, value, _, qualifier in readings:
        if quantity.name in RATIOS and quantity.component is not None and value is not None and qualifier is None:
            shares[quantity.phase or "overall"].append(
                Share(quantity.name, quantity.component, quantity.solvent, value)
            )
    return shares
