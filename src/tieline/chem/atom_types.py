"""Atom types: SMARTS patterns whose first atom is the one that gets the type."""

from collections.abc import Mapping

from rdkit import Chem, rdBase

from tieline.errors import TielineError

_MOST_MATCHES = 100_000


def types_of_atoms(molecule: Chem.Mol, patterns: Mapping[str, str]) -> list[str]:
    """The name of each atom's type. `molecule` has its hydrogens as atoms, and each must match exactly one type."""
    found: list[set[str]] = [set() for _ in range(molecule.GetNumAtoms())]
    for name, smarts in patterns.items():
        with rdBase.BlockLogs():
            pattern = Chem.MolFromSmarts(smarts)
        if pattern is None or not pattern.GetNumAtoms():
            raise TielineError(f"the pattern of type {name} is not valid SMARTS: {smarts}")
        for first, *_ in molecule.GetSubstructMatches(pattern, uniquify=False, maxMatches=_MOST_MATCHES):
            found[first].add(name)
    for atom, names in zip(molecule.GetAtoms(), found, strict=True):
        if len(names) != 1:
            fault = f"matches the types {' and '.join(sorted(names))}" if names else "matches no type"
            smiles = Chem.MolToSmiles(Chem.RemoveHs(molecule))
            raise TielineError(f"a {atom.GetSymbol()} atom of {smiles} {fault}, and each atom needs exactly one")
    return [names.pop() for names in found]
