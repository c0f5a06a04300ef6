"""The offline directory of names and CAS numbers: the PubChem extract in the `chemicals` package.

It is searched with Arrow, which takes a fraction of the time of that package's own index, and returns every
match instead of the first.
"""

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_FILES = (
    "Inorganic db.tsv",
    "Cation db.tsv",
    "Anion db.tsv",
    "chemical identifiers example user db.tsv",
    "chemical identifiers pubchem small.tsv",
    "chemical identifiers pubchem large.tsv",
)
_FIELDS = {"cas": 1, "formula": 2, "smiles": 4, "inchikey": 6, "iupac_name": 7, "name": 8}
_FIRST_NAME_FIELD = 7


class Entry(NamedTuple):
    cas: str
    formula: str
    smiles: str
    inchikey: str
    iupac_name: str
    name: str


def chemicals_folder() -> Path:
    """Where the `chemicals` package keeps its tables, found without importing it."""
    spec = find_spec("chemicals")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def find(field: Literal["cas", "formula", "inchikey", "name"], keys: Collection[str]) -> dict[str, list[Entry]]:
    """The entries for each key that has any. Names are given in lower case, and match synonyms too."""
    if not keys:
        return {}
    if field == "name":
        column, owners = _names()
        hits = pc.indices_nonzero(pc.is_in(column, pa.array(list(keys), pa.string())))
        matched, positions = column.take(hits).to_pylist(), owners.take(hits)
    else:
        index = _index(field)
        if not (pairs := sorted((position, key) for key in set(keys) for position in index.get(key, ()))):
            return {}
        positions, matched = map(list, zip(*pairs, strict=True))
    entries = _entries().take(positions)
    found: dict[str, list[Entry]] = defaultdict(list)
    for key, *fields in zip(matched, *entries.to_pydict().values(), strict=True):
        if (entry := Entry(*fields)) not in found[key]:
            found[key].append(entry)
    return dict(found)


def with_formula(hill_formula: str) -> list[Entry]:
    return find("formula", [hill_formula]).get(hill_formula, [])


@cache
def _lines() -> pa.Array:
    # Lines differ in their number of synonyms, so each is read whole and split afterwards.
    tables = [
        csv.read_csv(
            chemicals_folder() / "Identifiers" / name,
            csv.ReadOptions(column_names=["line"]),
            csv.ParseOptions(delimiter="\x1f", quote_char=False),
        )
        for name in _FILES
    ]
    return pa.concat_tables(tables)["line"].combine_chunks()


@cache
def _entries() -> pa.Table:
    fields = pc.split_pattern(_lines(), "\t", max_splits=max(_FIELDS.values()) + 1)
    return pa.table({name: pc.list_element(fields, position) for name, position in _FIELDS.items()})


@cache
def _index(field: str) -> dict[str, list[int]]:
    """The positions of each key. A folder of small files asks for a few keys thousands of times."""
    index = defaultdict(list)
    for position, key in enumerate(_entries()[field].to_pylist()):
        index[key].append(position)
    return dict(index)


@cache
def _names() -> tuple[pa.Array, pa.Array]:
    """Every name in lower case, and the position of its entry."""
    tails = pc.list_element(pc.split_pattern(_lines(), "\t", max_splits=_FIRST_NAME_FIELD), _FIRST_NAME_FIELD)
    names = pc.split_pattern(pc.ascii_lower(tails), "\t")
    return pc.list_flatten(names), pc.list_parent_indices(names)
