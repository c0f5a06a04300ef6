"""From potential grids to charge models."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.constants import angstrom

from tieline.chem.electrostatics import KCAL_MOL_E
from tieline.chem.geometry import find_bonds
from tieline.errors import TielineError
from tieline.models.charges.distributed import ChargeModel
from tieline.models.charges.frames import Stars
from tieline.models.charges.grids import Grid
from tieline.models.charges.projection import Projection, Solution, Target
from tieline.models.charges.search import Search, is_doubled
from tieline.models.charges.symmetry import at_nucleus, orbits_by_kind

SEARCH_POINTS, _FINAL_POINTS = 60, 400
"""For each charge, over all conformers."""
_EXCHANGES = 100


class Fitter:
    """The grids are conformers of one molecule, each in any order of its atoms. They count equally."""

    def __init__(self, grids: Sequence[Grid], net_charge: int, bound: float, seed: int) -> None:
        self._grids, self._net_charge, self._bound, self._seed = grids, net_charge, bound, seed
        self._bonds = [find_bonds(grid.elements, grid.positions_m) for grid in grids]
        pairs = zip(grids, self._bonds, strict=True)
        self.conformers = [Stars(grid.elements, bonds, grid.positions_m) for grid, bonds in pairs]
        self._kinds = orbits_by_kind(self.conformers)

    def atom_centred(self) -> ChargeModel:
        """The best charges on the nuclei, with the same symmetry, and no bounds or restraint to speak of."""
        orbits = [at_nucleus(orbits[0]) for orbits in self._kinds]
        atoms = len(self._grids[0].elements)
        target = self.sample(4 * _FINAL_POINTS * atoms)._replace(bound=np.inf, restraint=1e-9)
        even = np.full(len(orbits), self._net_charge / atoms)
        return self._model(Projection(target, orbits).solve([np.zeros(0)] * len(orbits), even, 0, 0))

    def distributed(self, counts: range, report: Callable[[float], None] = lambda share: None) -> list[ChargeModel]:
        """For each count, the best model with at most so many charges, if it betters the one before."""
        most = max(counts[-1], len(self._grids[0].elements))
        search = Search(self.sample(SEARCH_POINTS * max(most, 16)), self._kinds, counts[-1], self._seed)
        search.grow(lambda share: report(share / (len(counts) + 1)))
        for done, count in enumerate(counts, 1):
            for step in range(_EXCHANGES):
                report((done + step / _EXCHANGES) / (len(counts) + 1))
                search.exchange(count)
        target, best = self.sample(_FINAL_POINTS * most), list[Solution]()
        for count in counts:
            found = (some for some in search.best(count) if some.charges.any())
            refined = (Projection(target, s.orbits).solve(s.coordinates, s.charges, 1e-4, 50) for s in found)
            final = min(refined, key=lambda solution: (is_doubled(solution, 0.1), solution.cost), default=None)
            if final and not (best and (final.size <= best[-1].size or final.cost >= best[-1].cost)):
                best.append(final)
        if not best:
            raise TielineError(f"its symmetry and net charge need more than {counts[-1]} charges of this size")
        return [self._model(solution) for solution in best]

    def sample(self, count: int) -> Target:
        """Points whose weighted mean stands for the mean over all. Close ones, which err most, are drawn more often."""
        random, each = np.random.default_rng(self._seed), max(100, count // len(self._grids))
        points, potentials, weights = [], [], []
        for grid in self._grids:
            # Evenly spaced draws, through points that are sorted by distance.
            order = np.argsort(grid.ratios, kind="stable")
            chances = grid.ratios[order] ** -4
            total = np.cumsum(chances)
            drawn = np.searchsorted(total, (np.arange(each) + random.random()) / each * total[-1])
            points.append(grid.points_m[order[drawn]].T / angstrom)
            potentials.append(grid.volts[order[drawn]] / KCAL_MOL_E)
            weights.append(1 / chances[drawn] / (1 / chances[drawn]).sum() / len(self._grids))
        return Target(np.array(points), np.array(potentials), np.sqrt(weights), self._net_charge, self._bound)

    def _model(self, solution: Solution) -> ChargeModel:
        orbits, grid = solution.orbits, self._grids[0]
        frames = np.concatenate([orbit.frames for orbit in orbits])
        offsets = np.concatenate([orbit.local @ at for orbit, at in zip(orbits, solution.coordinates, strict=True)])
        charges = solution.charges.repeat([orbit.size for orbit in orbits])
        order = np.argsort(frames[:, 0], kind="stable")
        sites = frames[order], (offsets[order].round(9) + 0.0) * angstrom, charges[order]
        return ChargeModel(grid.elements, self._bonds[0], grid.positions_m, *sites)
