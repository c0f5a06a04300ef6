"""A reaction's identity: its species, and which connections between their atoms are made and broken.

A key is the hash of the condensed graph, then that of the species' InChIKeys, which add the stereochemistry.
Keys are stored for good: nothing that goes into one may change.
"""

import hashlib
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from tieline.chem.identity import Doubt
from tieline.chem.reactions.graph import Graph, canonical
from tieline.chem.reactions.mapper import judged, with_proposed_map
from tieline.chem.reactions.pairing import Pairing, Pairs, backwards, changes
from tieline.chem.reactions.sides import HYDROGEN, read_sides
from tieline.chem.structure import Structure
from tieline.errors import IdentityError
from tieline.parallel import map_chunks

GRAPH_KEY_LENGTH = 24


class Reaction(NamedTuple):
    key: str
    reverse_key: str
    smiles: str
    """As given, unless the map had to be made or completed."""
    reactants: tuple[Structure, ...]
    """Each as often as it takes part."""
    products: tuple[Structure, ...]
    doubt: Doubt | None = None

    @property
    def pair_key(self) -> str:
        """What both directions and their stereoisomers share. Splits are grouped by it."""
        return min(self.key, self.reverse_key)[:GRAPH_KEY_LENGTH]


def parse_reaction(text: str) -> Reaction:
    """Raises IdentityError if the reaction is unbalanced, changes nothing, or has no usable map."""
    pairing, pairs, was_mapped = _paired(text)
    graph, reactants, products = pairing.condensed(pairs), pairing.before.species, pairing.after.species
    key, reverse_key = _key(graph, reactants, products), _key(backwards(graph), products, reactants)
    if not changes(graph) and key == reverse_key and all(node[-2] == node[-1] for node in graph.nodes):
        raise IdentityError("the reaction changes nothing. If equal atoms trade places, the atom map must show it")
    if was_mapped:
        return Reaction(key, reverse_key, "".join(text.split()), reactants, products)
    smiles = _written(pairing, pairs, pairing.staying(pairs))
    return Reaction(key, reverse_key, smiles, reactants, products, judged(graph, smiles))


def parse_reactions(texts: Sequence[str]) -> list[Reaction | IdentityError]:
    """One result per text, in order. Each distinct text is read once."""
    wanted = list(dict.fromkeys(texts))
    found = dict(zip(wanted, chain.from_iterable(map_chunks(_parse_each, wanted, 6000)), strict=True))
    return [found[text] for text in texts]


def mapped_smiles(text: str, hydrogens: bool) -> str:
    """The reaction with all its hydrogens as mapped atoms, or with only those that hang on no heavy atom.

    Moving hydrogens whose paths the text leaves open are paired in the order in which it lists them.
    """
    pairing, pairs, _ = _paired(text)
    pairs |= dict(zip(*pairing.left_over(pairs, hydrogens=True), strict=True))

    def can_be_implicit(atom: int) -> bool:
        return pairing.before.kinds[atom] == HYDROGEN and all(
            len(side.around[own]) == 1 and side.kinds[side.around[own][0]] != HYDROGEN
            for side, own in ((pairing.before, atom), (pairing.after, pairs[atom]))
        )

    return _written(pairing, pairs, set() if hydrogens else set(filter(can_be_implicit, pairs)))


def _parse_each(texts: Sequence[str]) -> list[Reaction | IdentityError]:
    results: list[Reaction | IdentityError] = []
    for text in texts:
        try:
            results.append(parse_reaction(text))
        except IdentityError as error:
            results.append(error.with_traceback(None))
    return results


def _paired(text: str) -> tuple[Pairing, Pairs, bool]:
    """Also whether the text itself maps every heavy atom."""
    pairing = Pairing(*read_sides(text))
    stated = pairing.stated()
    if not pairing.left_over(stated, hydrogens=False)[0]:
        return pairing, pairing.with_hydrogens(stated), True
    if not stated:
        pairing = with_proposed_map(pairing)
    pairs = pairing.with_heavy_atoms(stated) if stated else pairing.stated()
    if pairs is None:
        raise IdentityError("the atom map leaves open what becomes of some atoms. Number all but the hydrogens")
    return pairing, pairing.with_hydrogens(pairs), False


def _key(graph: Graph, reactants: Sequence[Structure], products: Sequence[Structure]) -> str:
    form = ">".join(";".join(",".join(map(str, entry)) for entry in part) for part in canonical(graph))
    species = ">".join(".".join(structure.inchikey for structure in side) for side in (reactants, products))
    first, second = (hashlib.sha256(text.encode()).hexdigest() for text in (form, species))
    return f"{first[:GRAPH_KEY_LENGTH]}-{second[:12]}"


def _written(pairing: Pairing, pairs: Pairs, unnumbered: set[int]) -> str:
    numbers = {atom: number for number, atom in enumerate(sorted(pairs.keys() - unnumbered), 1)}
    return f"{pairing.before.written(numbers)}>>{pairing.after.written({pairs[a]: n for a, n in numbers.items()})}"
