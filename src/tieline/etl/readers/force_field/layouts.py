"""Reading a file of a packaged layout, which gives the units, molecules and atom types that its headings lack."""

from collections.abc import Iterator
from dataclasses import replace

from tieline.chem.atom_types import content_name
from tieline.chem.claims import Claim
from tieline.errors import ReadError, SkippedError
from tieline.etl.batch import Batch, BatchBuilder, Source, Subject
from tieline.etl.readers import table
from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.force_field import runs
from tieline.etl.readers.force_field.columns import Role, factor_to_si
from tieline.etl.readers.force_field.known_files import KnownFile
from tieline.etl.readers.force_field.parameters import typed
from tieline.etl.readers.table.cells import Notation, parse_number
from tieline.etl.readers.table.grid import grids


def read(file: InputFile, known: KnownFile, options: Options) -> Iterator[Batch]:
    layout, entry, _ = known
    if reason := entry.get("skipped"):
        raise SkippedError(reason)
    spare = entry.get("left_out", {})
    options = replace(options, mapping={**entry.get("map", {}), **dict.fromkeys(spare, "ignore"), **options.mapping})
    source = Source(f"{layout['study']} {entry['source']}", layout["citation"])
    for batch in {"runs": _runs, "values": _values, "atoms": _atoms}[entry["holds"]](file, known, options):
        yield replace(batch, source=source, ignored=[(text, spare.get(text, why)) for text, why in batch.ignored])


def _types_of(known: KnownFile, molecule: str) -> tuple[str, dict[str, str]]:
    """The molecule's name as the layout spells it, and its own types."""
    for name, patterns in known.layout["types"].items():
        if name.lower() == molecule.lower():
            return name, patterns
    raise ReadError(f"the layout of {known.layout['study']} has no atom types for {molecule}")


def _method(known: KnownFile, force_field: str) -> str:
    """Other files have methods called GAFF too, and they did not run with these parameters."""
    spelt = next((name for name in known.layout["force_fields"] if name.lower() == force_field.lower()), None)
    return f"{spelt} ({known.layout['study']})" if spelt else force_field


def _runs(file: InputFile, known: KnownFile, options: Options) -> Iterator[Batch]:
    molecule, patterns = _types_of(known, known.named["molecule"])
    units = {f"{kind}_{name}": unit for kind, unit in known.entry["units"].items() for name in patterns}
    mapping = {text: f"{text}:{unit}" for text, unit in units.items()} | dict(options.mapping)
    given = {Role("scheme"): molecule} | {Role("smarts", name): smarts for name, smarts in patterns.items()}
    return runs.read(file, replace(options, mapping=mapping, molecules=options.molecules or (molecule,)), given)


def _values(file: InputFile, known: KnownFile, options: Options) -> Iterator[Batch]:
    entry = known.entry
    usual = runs.Label(entry["origin"], entry.get("method") or _method(known, known.named["force_field"]))
    exceptions = {name: runs.Label(**label) for name, label in entry.get("molecules", {}).items()}
    for batch in table.READER.read(file, replace(options, origin=usual.origin)):
        labels = {n: exceptions.get(str(subject.components[0])) for n, subject in enumerate(batch.subjects)}
        yield runs.labelled(batch, [labels.get(number) or usual for number in batch.rows["subject"].to_pylist()])


def _atoms(file: InputFile, known: KnownFile, options: Options) -> Iterator[Batch]:
    """A row per atom of each molecule and force field. Their runs are in other files."""
    names, builder = known.entry["columns"], BatchBuilder()
    factors = {kind: factor_to_si(names[kind], Role(kind, "", unit)) for kind, unit in known.entry["units"].items()}
    rows = (row for grid in grids(file) for row in grid.rows() if any(row[1]))
    headings = next((cells for _, cells in rows if set(names.values()) <= set(cells)), [])
    for number, cells in rows:
        by_heading, text = dict(zip(headings, cells, strict=False)), ",".join(cells)
        try:
            if any(cells[len(headings) :]) or not by_heading.keys() >= set(names.values()):
                raise ReadError("its cells do not line up with the headings")
            cell = {key: by_heading[heading] for key, heading in names.items()}
            if cell["force_field"] not in known.layout["force_fields"]:
                raise ReadError(f"its force field is none of {', '.join(known.layout['force_fields'])}")
            molecule, patterns = _types_of(known, cell["molecule"])
            # No parameter reaches a thousand, so either mark sets off decimals.
            values = {kind: parse_number(cell[kind], Notation(True, True)) * factor for kind, factor in factors.items()}
            (given,) = typed(molecule, {cell["atom_type"].removesuffix(known.entry["suffix"]): values}, patterns)
        except (ReadError, ValueError) as error:
            builder.row(number, None, text)
            builder.problem(str(error))
        else:
            builder.row(number, Subject((Claim(identifier=molecule),)), text)
            builder.ran_with(
                _method(known, cell["force_field"]), types=[given._replace(scheme=content_name(molecule, patterns))]
            )
    yield replace(builder.build(), understood=[(heading, key.replace("_", " ")) for key, heading in names.items()])
