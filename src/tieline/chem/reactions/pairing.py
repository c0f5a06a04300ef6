"""Which atom of the products each atom of the reactants becomes, and the condensed graph that follows from it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import Any

from rdkit import Chem

from tieline.chem.reactions.graph import Graph, canonical
from tieline.chem.reactions.sides import HYDROGEN, Side
from tieline.errors import IdentityError

Pairs = dict[int, int]
"""For atoms of the reactants, their atoms in the products."""

_BROKEN, _FORMED, _KEPT = 1, 2, 3
# In place of a charge, for the side on which a hydrogen cannot be followed.
_UNTRACED = 999
_MOST_COMPLETIONS = 5000
_MOST_MOVING_HYDROGENS = 6


class Pairing:
    """Bond orders and formal charges play no part, so Kekulé and resonance forms give one graph."""

    def __init__(self, before: Side, after: Side) -> None:
        self.before, self.after = before, after

    def stated(self) -> Pairs:
        """A number that only one side has says nothing."""
        pairs = {}
        for number, atom in self.before.numbered.items():
            if (partner := self.after.numbered.get(number)) is not None:
                if self.before.kinds[atom] != self.after.kinds[partner]:
                    raise IdentityError(f"the map number {number} is on different elements in reactants and products")
                pairs[atom] = partner
        return pairs

    def left_over(self, pairs: Pairs, hydrogens: bool) -> tuple[list[int], list[int]]:
        """The unpaired hydrogens, or the other unpaired atoms, of each side."""
        before, after = (
            [atom for atom, kind in enumerate(side.kinds) if (kind == HYDROGEN) == hydrogens and atom not in paired]
            for side, paired in ((self.before, pairs.keys()), (self.after, set(pairs.values())))
        )
        return before, after

    def with_heavy_atoms(self, pairs: Pairs) -> Pairs | None:
        """Unmapped atoms are taken to keep their bonds to each other. None unless one way changes least."""
        sources, targets = self.left_over(pairs, hydrogens=False)
        pattern, skeleton = _skeleton(self.before, sources), _skeleton(self.after, targets)
        if pattern.GetNumBonds() != skeleton.GetNumBonds():
            return None
        matches = skeleton.GetSubstructMatches(pattern, uniquify=False, maxMatches=_MOST_COMPLETIONS)
        if len(matches) == _MOST_COMPLETIONS:
            return None
        return self._best(pairs | dict(zip(sources, map(targets.__getitem__, m), strict=True)) for m in matches)

    def with_hydrogens(self, pairs: Pairs) -> Pairs:
        """Unmapped ones stay where they can. Those that move are left unpaired if they could take several paths."""
        if len(pairs) == len(self.before.kinds):
            return pairs
        pairs = self._with_staying_hydrogens(pairs)
        sources, targets = self.left_over(pairs, hydrogens=True)
        if not sources or len(sources) > _MOST_MOVING_HYDROGENS:
            return pairs
        ways = (pairs | dict(zip(sources, order, strict=True)) for order in permutations(targets))
        return self._best(ways) or pairs

    def _with_staying_hydrogens(self, pairs: Pairs) -> Pairs:
        sources, targets = self.left_over(pairs, hydrogens=True)
        waiting = defaultdict(list)
        for atom in reversed(targets):
            waiting[tuple(self.after.around[atom])].append(atom)
        pairs = dict(pairs)
        for atom in sources:
            holders = tuple(sorted(pairs.get(other, -1) for other in self.before.around[atom]))
            if holders and waiting[holders]:
                pairs[atom] = waiting[holders].pop()
        return pairs

    def _best(self, ways: Iterable[Pairs]) -> Pairs | None:
        """The way with the fewest changes, unless another reaction has as few."""
        graphs = {self.condensed(self._with_staying_hydrogens(way)): way for way in ways}
        fewest = min(map(changes, graphs), default=0)
        best, form = None, None
        for graph, way in graphs.items():
            if changes(graph) == fewest:
                other = canonical(self.condensed(self.with_hydrogens(way)))
                if form not in (None, other):
                    return None
                best, form = way, other
        return best

    def condensed(self, pairs: Pairs) -> Graph:
        """A node is an atom: its element, isotope, the hydrogens that stay on it, and its species' two charges."""
        before, after = self.before, self.after
        staying = self.staying(pairs)
        kept_by = [before.around[atom][0] for atom in staying]
        nodes: list[tuple[int, ...]] = []
        of_reactant: dict[int, int] = {}
        for atom, kind in enumerate(before.kinds):
            if atom not in staying:
                of_reactant[atom] = len(nodes)
                charge = after.charges[pairs[atom]] if atom in pairs else _UNTRACED
                nodes.append((*kind, kept_by.count(atom), before.charges[atom], charge))
        of_product = {pairs[atom]: node for atom, node in of_reactant.items() if atom in pairs}
        for atom in self.left_over(pairs, hydrogens=True)[1] if len(pairs) < len(before.kinds) else ():
            of_product[atom] = len(nodes)
            nodes.append((*HYDROGEN, 0, _UNTRACED, after.charges[atom]))
        edges: dict[tuple[int, int], int] = defaultdict(int)
        for side, node_of, label in ((before, of_reactant, _BROKEN), (after, of_product, _FORMED)):
            for ends in _bonds(side, node_of):
                edges[ends] += label
        return Graph(tuple(nodes), tuple(sorted((*ends, label) for ends, label in edges.items())))

    def staying(self, pairs: Pairs) -> set[int]:
        """The reactants' hydrogens that stay on their heavy atom."""
        kinds, around = self.before.kinds, self.before.around
        return {
            atom
            for atom, partner in pairs.items()
            if kinds[atom] == HYDROGEN
            and len(around[atom]) == 1
            and kinds[around[atom][0]] != HYDROGEN
            and self.after.around[partner] == [pairs.get(around[atom][0])]
        }


def changes(graph: Graph) -> int:
    """How many connections are made or broken."""
    return sum(label != _KEPT for _, _, label in graph.edges)


def backwards(graph: Graph) -> Graph:
    swapped = {_BROKEN: _FORMED, _FORMED: _BROKEN, _KEPT: _KEPT}
    return Graph(
        tuple((*node[:-2], node[-1], node[-2]) for node in graph.nodes),
        tuple((one, other, swapped[label]) for one, other, label in graph.edges),
    )


def _bonds(side: Side, node_of: dict[int, int]) -> Iterator[tuple[int, int]]:
    """Those among these atoms, each as its two nodes in order."""
    for atom, node in node_of.items():
        for other in side.around[atom]:
            if node < node_of.get(other, -1):
                yield node, node_of[other]


def _skeleton(side: Side, atoms: list[int]) -> Any:
    skeleton = Chem.RWMol()
    for element, mass in map(side.kinds.__getitem__, atoms):
        atom = Chem.Atom(element)
        # An isotope of 0 would match any.
        atom.SetIsotope(mass + 1)
        skeleton.AddAtom(atom)
    for ends in _bonds(side, {atom: node for node, atom in enumerate(atoms)}):
        skeleton.AddBond(*ends, Chem.BondType.SINGLE)
    return skeleton
