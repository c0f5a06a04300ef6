"""Reads every table of a file."""

from collections.abc import Iterator
from dataclasses import replace

from tieline.errors import ReadError
from tieline.etl.batch import Batch, BatchBuilder
from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.table.convert import Converter
from tieline.etl.readers.table.grid import grids
from tieline.etl.readers.table.headings import HeadingParser
from tieline.etl.readers.table.layout import Layout, NoTableError
from tieline.etl.readers.table.sections import sections

MAX_NOTES_LISTED = 20


def read(file: InputFile, options: Options) -> Iterator[Batch]:
    parser = HeadingParser(options)
    understood: list[tuple[str, str]] = []
    ignored: list[tuple[str, str]] = []
    failure, has_rows = None, False
    for grid in grids(file):
        converter, title = None, None
        where = f"sheet {grid.sheet!r}: " if grid.sheet else ""
        try:
            for section in sections(grid, parser):
                ignored += _listed(section.notes, grid.place)
                title = title or " ".join([file.name, grid.sheet or "", *(text for _, text in section.notes)])
                if converter is None or converter.layout.header != section.header:
                    try:
                        converter = Converter(Layout(section.header, parser, options, title), grid)
                    except NoTableError as error:
                        # A workbook often has a sheet of notes beside its data.
                        failure = failure or ReadError(f"{where}{error}")
                        start = section.rows.numbers[0] if len(section.rows) else 1
                        ignored += [(f"{grid.place} {start} onwards", str(error))]
                        continue
                    understood += converter.layout.understood
                    ignored += converter.layout.ignored
                for batch in converter.batches(section.rows) if len(section.rows) else ():
                    yield replace(batch, understood=understood, ignored=ignored)
                    understood, ignored, has_rows = [], [], True
        except ReadError as error:
            raise ReadError(f"{where}{error}") from error
    if not has_rows:
        raise failure or ReadError("it has no rows of data")
    if understood or ignored:
        yield replace(BatchBuilder().build(), understood=understood, ignored=ignored)


def _listed(notes: list[tuple[int, str]], place: str) -> list[tuple[str, str]]:
    listed = [(f"{place} {number}", f"a title or note: {text}") for number, text in notes[:MAX_NOTES_LISTED]]
    if rest := notes[MAX_NOTES_LISTED:]:
        listed.append((f"{place} {rest[0][0]} to {rest[-1][0]}", f"{len(rest)} more notes"))
    return listed


def mapping_of(file: InputFile, options: Options) -> dict[str, str]:
    """Each heading with its "KEY[:UNIT]". Given as `options.mapping`, it reads the file in the same way."""
    parser, mapping = HeadingParser(options), {}
    headers = dict.fromkeys(section.header for grid in grids(file) for section in sections(grid, parser))
    for header in headers:
        try:
            layout = Layout(header, parser, options, "aqueous")
        except NoTableError:
            continue
        for index, heading in enumerate(header):
            is_unit = index in layout.units.values()
            is_unwanted = "--origin" in layout.reasons.get(index, "") or heading.key == "in_domain"
            mapping[heading.text] = "unit" if is_unit else "ignore" if is_unwanted else heading.target
    mapping.pop("", None)
    # What is left of the user's own map may name the properties of a long table.
    return mapping | {text: target for text, target in options.mapping.items() if text not in mapping}
