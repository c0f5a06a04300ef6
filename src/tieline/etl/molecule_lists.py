"""Files that list molecules: the inputs of `predict` and the test sets of `train`."""

from pathlib import Path

from tieline.chem.claims import Claim
from tieline.errors import ReadError
from tieline.etl.readers.base import InputFile
from tieline.etl.readers.table.grid import grids

# The first that a file has is used.
_KINDS = ("smiles", "inchi", "inchikey", "cas", "name")
_UNTYPED = ("molecule", "identifier", "input", "compound", "refrigerant")
_TITLE_LINES = 30


def read_molecule_list(path: Path) -> list[tuple[str, Claim]]:
    """Each row's text and its claim, in order. A row with an empty cell is kept, so that results line up."""
    if not path.is_file():
        raise ReadError(f"{path}: there is no such file")
    for grid in grids(InputFile(path, path.name)):
        rows = (cells for _, cells in grid.rows() if any(cell.strip() for cell in cells))
        for _, headings in zip(range(_TITLE_LINES), rows, strict=False):
            words = [heading.lower().replace("_", " ").split() for heading in headings]
            for kind in (*_KINDS, *_UNTYPED):
                # "PubChem SMILES" counts; "solvent_smiles" and a title that mentions SMILES do not.
                matches = [
                    i for i, w in enumerate(words) if kind in w and len(w) <= 3 and not {"solvent", "reaction"} & set(w)
                ]
                if matches:
                    texts = [cells[matches[0]].strip() if matches[0] < len(cells) else "" for cells in rows]
                    field = kind if kind in _KINDS else "identifier"
                    return [(text, Claim(**{field: text or None})) for text in texts]
    raise ReadError(f"{path.name}: it needs a column headed {', '.join(_KINDS[:-1])} or {_KINDS[-1]}")
