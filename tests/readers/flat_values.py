"""Runs the reader that claims a file, and lays its batches out as plain records."""

from types import SimpleNamespace

from tieline.etl.readers.base import InputFile, Options
from tieline.etl.readers.registry import reader_for


class Read:
    def __init__(self, path, reader, **options):
        file = InputFile(path, path.name)
        chosen = reader_for(file)
        assert chosen.name == reader
        batches = list(chosen.read(file, Options(**options)))
        self.source = batches[0].source if batches else None
        self.ignored = dict(entry for batch in batches for entry in batch.ignored)
        self.problems = [reason for batch in batches for reason in batch.problems["reason"].to_pylist()]
        self.row_count = sum(len(batch.rows) for batch in batches)
        self.values = [value for batch in batches for value in _flatten(batch)]

    def where(self, key, **wanted):
        return [v for v in self.values if v.property == key and all(getattr(v, f) == x for f, x in wanted.items())]

    def numbers(self, key, **wanted):
        return [value.value for value in self.where(key, **wanted)]


def _flatten(batch):
    rows, compositions = batch.rows.to_pylist(), batch.compositions.to_pylist()
    for value in batch.values.to_pylist():
        subject = batch.subjects[rows[value["row"]]["subject"]]
        if (solvent := rows[value["row"]]["solvent"]) is not None:
            subject = subject._replace(solvent=batch.solvents[solvent])
        names = [claim.name or claim.identifier for claim in subject.components]
        composition = {
            (part["phase"], names[part["component"]], part["basis"]): part["amount"]
            for part in compositions
            if part["row"] == value["row"]
        }
        column = batch.columns[value["column"]]
        yield SimpleNamespace(**value, **column._asdict(), subject=subject, names=names, composition=composition)
