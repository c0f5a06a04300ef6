"""ThermoML, the IUPAC standard for published property data."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from tieline.errors import ReadError
from tieline.etl.batch import Batch, BatchBuilder
from tieline.etl.readers.base import InputFile, Options, Reader
from tieline.etl.readers.thermoml import document, points
from tieline.etl.readers.thermoml.datasets import DataSet, Point

MAX_DATA_SETS = 5000


def _recognises(file: InputFile) -> bool:
    return file.head.lstrip().startswith("<") and bool(re.search(r"<(!DOCTYPE\s+|\w+:)?DataReport\b", file.head))


def _read(file: InputFile, options: Options) -> Iterator[Batch]:
    root = document.parse(file)
    compounds = document.Compounds(root)
    builder = BatchBuilder("record", document.source(root))
    elements = root.findall("PureOrMixtureData")
    if len(elements) > MAX_DATA_SETS:
        raise ReadError(f"ThermoML files are limited to {MAX_DATA_SETS} data sets")

    tables = []
    record = 1
    for position, element in enumerate(elements, 1):
        data = DataSet(element, position, compounds, options)
        tables.append((data, list(data.points(record))))
        record += len(element.findall("NumValues"))
        builder.ignored += data.ignored.items()
    for position, reaction in enumerate(root.iterfind("ReactionData"), 1):
        label = document.text(reaction, ".//ePropName")
        builder.ignored.append((f"reaction data set {position}, {label}", "reaction data are not read"))

    systems: dict[Hashable, list[Point]] = defaultdict(list)
    # Measured pressures and temperatures go first, since other data sets use them as conditions.
    for data, additions in sorted(tables, key=lambda table: not table[0].measures_state):
        is_equilibrium = len(data.subject.components) > 1 and len(data.phases) > 1
        points.join(systems[(data.subject.components, data.phases) if is_equilibrium else data], additions)
    rows = sorted((point for system in systems.values() for point in system), key=lambda point: point.record)
    if not rows:
        reasons = "".join(f"; {heading}: {reason}" for heading, reason in builder.ignored[:5])
        raise ReadError(f"it holds no values that can be stored{reasons}")
    for point in rows:
        points.write(point, builder, options)
    yield builder.build()


READER = Reader("thermoml", 1, _recognises, _read)
