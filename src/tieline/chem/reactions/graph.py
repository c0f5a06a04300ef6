"""One form for all numberings of a labelled graph.

Stored reaction keys are hashes of this form, so it must never change, and it owes nothing to a library's ranking.
The search is individualization and refinement (McKay, Congressus Numerantium 30, 45, 1981).
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from tieline.errors import IdentityError

_MOST_STEPS = 5000


class Graph(NamedTuple):
    nodes: tuple[tuple[int, ...], ...]
    """Each node's label."""
    edges: tuple[tuple[int, int, int], ...]
    """Two nodes and a label."""


def canonical(graph: Graph) -> Graph:
    """Equal for two graphs exactly if they differ only in their numbering."""
    search = _Search(graph)
    search.descend(_ranks(graph.nodes), ())
    return min(search.leaves)


def _ranks(values: Sequence[Any]) -> list[int]:
    rank = {value: position for position, value in enumerate(sorted(set(values)))}
    return [rank[value] for value in values]


class _Search:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._steps = graph, 0
        self._around: list[list[tuple[int, int]]] = [[] for _ in graph.nodes]
        for one, other, label in graph.edges:
            self._around[one].append((label, other))
            self._around[other].append((label, one))
        self._symmetries: list[list[int]] = []
        self.leaves: dict[Graph, tuple[list[int], tuple[int, ...]]] = {}
        """Each form with the first numbering and path that gave it."""

    def descend(self, colours: list[int], path: tuple[int, ...]) -> int:
        """Returns the depth at which the search goes on. `path` has the nodes that were singled out."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise IdentityError("the reaction has too many equivalent atoms to be identified")
        colours = self._refined(colours)
        shared = min((colour for colour, count in Counter(colours).items() if count > 1), default=None)
        if shared is None:
            return self._leaf(colours, path)
        tried: set[int] = set()
        for node in (node for node, colour in enumerate(colours) if colour == shared):
            if node not in self._images(tried, path):
                tried.add(node)
                singled = [2 * colour + (other != node) for other, colour in enumerate(colours)]
                if (depth := self.descend(_ranks(singled), (*path, node))) < len(path):
                    return depth
        return len(path)

    def _refined(self, colours: list[int]) -> list[int]:
        while max(colours) < len(colours) - 1:
            seen = [
                (colour, *sorted([(label, colours[other]) for label, other in around]))
                for colour, around in zip(colours, self._around, strict=True)
            ]
            if (finer := _ranks(seen)) == colours:
                break
            colours = finer
        return colours

    def _leaf(self, numbers: list[int], path: tuple[int, ...]) -> int:
        order = sorted(range(len(numbers)), key=numbers.__getitem__)
        ends = ((numbers[one], numbers[other], label) for one, other, label in self._graph.edges)
        form = Graph(
            tuple(self._graph.nodes[node] for node in order),
            tuple(sorted((min(a, b), max(a, b), label) for a, b, label in ends)),
        )
        first_numbers, first_path = self.leaves.setdefault(form, (numbers, path))
        if first_path == path:
            return len(path)
        # From where the two paths part, this branch mirrors one that was searched.
        self._symmetries.append([order[number] for number in first_numbers])
        return next(depth for depth, node in enumerate(path) if node != first_path[depth])

    def _images(self, nodes: set[int], path: tuple[int, ...]) -> set[int]:
        """Where the known symmetries that keep the path in place take these nodes."""
        usable = [s for s in self._symmetries if all(s[node] == node for node in path)] if nodes else []
        found = set(nodes)
        while further := {symmetry[node] for symmetry in usable for node in found} - found:
            found |= further
        return found
