"""A row per geometry: its energy is a value, and its forces and dipole are curves."""

from collections import defaultdict
from collections.abc import Iterator

from tieline.chem.claims import Claim
from tieline.chem.energy_sets import DIPOLE, ENERGY, FORCES, LENGTH_UNIT, UNITS, symbols_of
from tieline.errors import ReadError
from tieline.etl.batch import Batch, BatchBuilder, Column, Geometry, Subject
from tieline.etl.readers.base import Options
from tieline.etl.readers.energy_set.frames import EnergySet, Frame
from tieline.etl.readers.energy_set.molecules import claims_for
from tieline.etl.readers.energy_set.plausibility import check_forces, check_lengths

_CURVES = {"forces": (FORCES, "coordinate"), "dipole": (DIPOLE, "axis")}


def batches(found: EnergySet, options: Options) -> Iterator[Batch]:
    claims, builder = _claims(found, options), BatchBuilder(found.place)
    for number, frame in found.frames.items():
        claim = frame if isinstance(frame, str) else claims[number]
        if isinstance(frame, str) or isinstance(claim, str):
            builder.row(number, None, f"the geometry at {found.place} {number}")
            builder.problem(str(claim))
            continue
        positions = tuple((x, y, z) for x, y, z in (frame.positions * LENGTH_UNIT).tolist())
        energy, method = found.fields["energy"], options.mapping.get("method", frame.method)
        text = f"{frame.energy / energy.scale:.15g}"
        builder.row(number, Subject((claim,), geometry=Geometry(symbols_of(frame.numbers), positions)), text)
        zero = options.reference_state or "unknown"
        column = Column(ENERGY, energy.heading, origin="simulated", method=method, reference_state=zero)
        builder.value(column, frame.energy * UNITS[ENERGY], text)
        for name, (key, x_name) in _CURVES.items():
            if (values := getattr(frame, name)) is not None:
                column = Column(key, found.fields[name].heading, origin="simulated", method=method)
                builder.curve(column, x_name, "1", [*map(float, range(values.size))], values.ravel() * UNITS[key])
    used = {field.heading for field in found.fields.values()}
    builder.ignored += [(heading, "not stored") for heading in found.headings if heading not in used]
    yield builder.build()


def _claims(found: EnergySet, options: Options) -> dict[int, Claim | str]:
    alike: dict[object, dict[int, Frame]] = defaultdict(dict)
    frames = {number: frame for number, frame in found.frames.items() if isinstance(frame, Frame)}
    for number, frame in frames.items():
        alike[frame.numbers.tobytes(), frame.charge, frame.smiles, frame.method][number] = frame
    if not alike:
        raise ReadError(f"it has no geometry that can be read: {next(iter(found.frames.values()), 'it is empty')}")
    rising = [sorted(group, key=lambda number: frames[number].energy) for group in alike.values()]
    check_lengths([frames[numbers[0]] for numbers in rising[:100]])
    check_forces(list(max(alike.values(), key=len).values()))
    claims: dict[int, Claim | str] = {}
    for numbers in rising:
        claims.update(zip(numbers, claims_for([frames[number] for number in numbers], options), strict=True))
    if not any(isinstance(claim, Claim) for claim in claims.values()):
        raise ReadError(f"its lowest geometry cannot be loaded: {claims[rising[0][0]]}")
    return claims
