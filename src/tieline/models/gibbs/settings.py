"""How large and how long the runs are. The command line imports this for its defaults, so it stays light."""

from dataclasses import dataclass

from tieline.errors import TielineError

_MOST_SWEEPS = 2_000_000


@dataclass(frozen=True)
class Settings:
    """Each field is the `tieline force-field simulate` option of that name."""

    sweeps: int = 20_000
    max_sweeps: int | None = None
    box_molecules: tuple[int, int] = 200, 30
    cutoff: float = 10.0
    seed: int = 0
    cores: int | None = None
    no_run: bool = False

    def __post_init__(self) -> None:
        faults = {
            f"--sweeps is at least 1, and at most --max-sweeps, which is at most {_MOST_SWEEPS:,}": not (
                1 <= self.sweeps <= self.longest <= _MOST_SWEEPS
            ),
            "--box-molecules takes two counts of at least 5": len(self.box_molecules) != 2
            or min(self.box_molecules) < 5,
            "--cutoff is in angstrom, from 6 to 25": not 6 <= self.cutoff <= 25,
            "--seed is from 0 to 1,000,000,000": not 0 <= self.seed <= 10**9,
            "--cores is at least 1": self.cores is not None and self.cores < 1,
        }
        if fault := next((fault for fault, applies in faults.items() if applies), None):
            raise TielineError(fault)

    @property
    def longest(self) -> int:
        return min(3 * self.sweeps, _MOST_SWEEPS) if self.max_sweeps is None else self.max_sweeps
