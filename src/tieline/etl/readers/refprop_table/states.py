"""The phase of each row, which rows are saturated, and the zero of enthalpy and entropy."""

import re
from itertools import groupby
from typing import NamedTuple

from tieline.chem.vocabulary import Phase
from tieline.errors import ReadError
from tieline.etl.readers.base import Options
from tieline.etl.readers.refprop_table.columns import Series
from tieline.etl.readers.refprop_table.headings import LABELS
from tieline.etl.readers.refprop_table.layout import Table
from tieline.etl.readers.table.cells import plain_text

_PHASE_WORDS: dict[str, Phase] = {
    "liquid": "liquid", "subcooled": "liquid", "subcooled liquid": "liquid", "compressed liquid": "liquid",
    "vapor": "gas", "gas": "gas", "superheated": "gas", "superheated gas": "gas", "superheated vapor": "gas",
    "supercritical": "supercritical", "two-phase": "overall", "2-phase": "overall", "liquid and vapor": "overall",
}  # fmt: skip
_SATURATED_WORDS: dict[str, Phase] = {"saturated liquid": "liquid", "saturated vapor": "gas"}


class Convention(NamedTuple):
    """The saturated liquid that a reference state fixes, with its enthalpy in J/kg and its entropy in J/(kg K)."""

    condition: str
    at: float
    tolerance: float
    enthalpy: float
    entropy: float


_CONVENTIONS = {
    "IIR": Convention("temperature", 273.15, 0.002, 200e3, 1e3),
    "ASHRAE": Convention("temperature", 233.15, 0.002, 0, 0),
    "NBP": Convention("pressure", 101325, 6, 0, 0),
}
_SATURATION_TITLE = re.compile(r"V/L sat|Data on Saturation Curve")
_STATED = re.compile(r"(?i)\bref(?:erence|\.)? ?state ?[:=,] ?(\w+)")


class States:
    """Answers by row index. A phase of None means the fluid as a whole."""

    def __init__(self, table: Table, columns: list[Series], options: Options, is_pure: bool, is_webbook: bool) -> None:
        self._table, self._options, self._columns = table, options, columns
        self._by_meaning = {(column.key, column.heading.phase): column for column in reversed(columns)}
        above = " ".join([table.title.text if table.title else "", *table.labels])
        named = any(column.heading.name.lower() in ("psat", "tsat") for column in columns)
        has_phases = any(column.heading.phase in ("liquid", "gas") for column in columns)
        self._is_titled_saturated = bool(_SATURATION_TITLE.search(above))
        self._is_saturation_table = self._is_titled_saturated or named or (is_webbook and has_phases)
        self._has_bulk = ("density", None) in self._by_meaning

        self.phases: list[Phase | None] = []
        self.saturated: list[bool] = []
        self.vapour_row: dict[int, int] = {}
        """For a row of saturated liquid, the row of the vapour that it coexists with."""
        self.unknown_words: dict[int, Series] = {}
        for index in range(len(table.rows)):
            phase, saturated = self._stated(index)
            self.phases.append(phase)
            self.saturated.append(saturated)
        if is_pure:
            self._find_phase_changes()

    def column(self, key: str, phase: Phase | None = None) -> Series | None:
        return self._by_meaning.get((key, phase))

    def condition(self, index: int, key: str, phase: Phase | None = None) -> float | None:
        """A mixture's bubble and dew points have a pressure or a temperature each."""
        column = self.column(key, phase) or self.column(key)
        if phase is None:
            column = column or self.column(key, "liquid") or self.column(key, "gas")
        if column:
            return column.values[index]
        return self._options.temperature_k if key == "temperature" else self._options.pressure_pa

    def in_phase(self, index: int, key: str, phase: Phase) -> Series | None:
        """The column that holds a phase's value in this row."""
        column = self.column(key, phase) or (self.column(key) if self.phases[index] == phase else None)
        return column if column and column.values[index] is not None else None

    def _stated(self, index: int) -> tuple[Phase | None, bool]:
        for column in (column for column in self._columns if column.key in LABELS):
            word, quality = plain_text(column.cells[index]).lower().replace("vapour", "vapor"), column.values[index]
            if word in _SATURATED_WORDS:
                return _SATURATED_WORDS[word], True
            if word in _PHASE_WORDS:
                return _PHASE_WORDS[word], _PHASE_WORDS[word] == "overall" or self._is_titled_saturated
            if column.key == "quality" and quality is not None:
                if quality == 999:  # REFPROP's code
                    return "supercritical", False
                return "liquid" if quality <= 0 else "gas" if quality >= 1 else "overall", 0 <= quality <= 1
            if index in column.faults:
                self.unknown_words[index] = column
        liquid, vapour = (
            [column.values[index] for column in self._columns if column.heading.phase == phase]
            for phase in ("liquid", "gas")
        )
        # Outside the two-phase region, a table with bulk columns leaves out a phase or repeats the bulk.
        coexist = any(liquid) and any(vapour) and not (self._has_bulk and liquid == vapour)
        return "overall" if coexist else None, coexist or self._is_saturation_table

    def _find_phase_changes(self) -> None:
        """An isotherm or isobar crosses saturation in two rows with the same temperature and pressure."""
        measure = self.column("density") or self.column("molar_volume") or self.column("enthalpy")
        rows = range(len(self.phases))
        for state, run in groupby(rows, lambda i: (self.condition(i, "temperature"), self.condition(i, "pressure"))):
            indices = list(run)
            if None in state or len(indices) < 2:
                continue
            if measure and not any(self.phases[index] for index in indices):
                amounts = {measure.values[index] or 0.0: index for index in indices}
                low, high = min(amounts), max(amounts)
                if high - low < 0.05 * abs(high):  # a repeated row, or steps too small for the digits printed
                    continue
                for index in indices:
                    self.phases[index], self.saturated[index] = "overall", True
                if len(amounts) == 2:
                    dense = high if measure.key == "density" else low
                    for index in indices:
                        self.phases[index] = "liquid" if (measure.values[index] or 0.0) == dense else "gas"
            where = {self.phases[index]: index for index in indices}
            if "liquid" in where and "gas" in where:
                self.saturated[where["liquid"]] = self.saturated[where["gas"]] = True
                self.vapour_row[where["liquid"]] = where["gas"]

    def reference_state(self) -> str | None:
        """From the user, from a line above the table, or from a row that is a convention's defining state."""
        stated = [found[1] for label in self._table.labels if (found := _STATED.search(label))]
        claims = [name for name in (self._options.reference_state, *stated, self._recognised()) if name]
        names = ["ASHRAE" if name.upper() == "ASH" else name for name in claims]
        known = list(dict.fromkeys(name.upper() for name in names if name.upper() in _CONVENTIONS))
        if len(known) > 1:
            raise ReadError(f"the table is on the {known[1]} reference state, which contradicts {known[0]}")
        # "Default" differs from fluid to fluid, so it names no state.
        return next(iter(known + [name for name in names if name.lower() not in ("def", "default")]), None)

    def _recognised(self) -> str | None:
        for index in (index for index, saturated in enumerate(self.saturated) if saturated):
            for name, convention in _CONVENTIONS.items():
                state = self.condition(index, convention.condition, "liquid")
                is_there = state is not None and abs(state - convention.at) <= convention.tolerance
                if (
                    is_there
                    and self._is_fixed(index, "enthalpy", convention.enthalpy, 1.0, needed=True)
                    and self._is_fixed(index, "entropy", convention.entropy, 0.01, needed=False)
                ):
                    return name
        return None

    def _is_fixed(self, index: int, key: str, target: float, tolerance: float, needed: bool) -> bool:
        column = self.in_phase(index, key, "liquid")
        if column is None:
            return not needed
        is_per_mass = column.molar_mass_power == 1
        return abs((column.values[index] or 0.0) - target) <= tolerance and (is_per_mass or target == 0)
