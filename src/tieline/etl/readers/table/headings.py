"""What one heading says: the quantity, its unit, and any conditions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from tieline.chem.units import conversion, is_unit
from tieline.chem.vocabulary import Origin, Phase
from tieline.errors import ReadError, UnitError
from tieline.etl.readers.base import Options
from tieline.etl.readers.table import spellings
from tieline.etl.readers.table.cells import parse_number, plain_text
from tieline.etl.readers.table.scales import PERCENTAGES, Scale, percentage_of, scale_of
from tieline.etl.readers.table.spellings import AMOUNTS, IDENTITIES, PHASES, ROLE_UNITS, squeezed

MAX_HEADING_LENGTH = 200


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])\.?", re.IGNORECASE)


_ORIGINS: dict[Origin, re.Pattern[str]] = {
    "estimated": _words(
        r"jr|joback|pred(?:icted|iction)?|cal(?:cd?|culated)|est(?:imated?)?|computed|model|fit(?:ted)?"
    ),
    "simulated": _words(r"sim(?:ulated|ulation)?|dft"),
    "experimental": _words(r"crc|exp(?:tl?|erimental)?|meas(?:ured)?|obs(?:erved)?|lit(?:erature)?"),
}
_UNCERTAINTY = _words(
    r"(?:(?:combined|standard|std|expanded|relative|rel|absolute|abs)[. _]+)*"
    r"(?:uncertaint(?:y|ies)|uncert|unc|error|err|deviation|dev|stdev|stddev|std|sd|sem)"
)
_UNCERTAINTY_SYMBOL = re.compile(r"(100 ?)?([uU])_?(c|r|c,r)?(?: ?\((.+?)\)|_(.+))(.*)|(?:σ|sigma|δ)\((.+?)\)(.*)")
_COVERAGE = re.compile(r"(?i)\bk ?= ?(\d(?:\.\d+)?)|(95) ?% ?(?:ci|confidence)?")
_CONDITION = re.compile(
    r"""(?:(?:(?<![^\W_])at|@|\b[TtPp]\ ?=)[\ _]?|(?<=[\ (\[,;_])(?<!/\ )|^)
    (?P<number>-?\d+(?:[.,]\d+)?)[\ _]?
    (?:(?P<temperature>(?:°\ ?|deg\.?\ ?|o)?[CF]|K)|(?P<pressure>atm|m?bar|[hkM]?Pa|mm\ ?Hg|torr|psia?)
      |(?P<molality>(?-i:m)|mol/kg|molal)|(?P<mass_fraction>(?:wt\.?\ ?|mass\ )?%)|(?P<x>mol\ ?%))
    (?=\ ?(?:$|[)\](\[,;/_]|and\b|in\b|at\b|-?\d))""",
    re.VERBOSE | re.IGNORECASE,
)
_AT_BOILING = re.compile(r"(?i)(?:[ _]at[ _]|@ ?|(?<=.)\()(?:the )?(?:t_?b|n?bp|(?:normal )?boiling point)\b\)?")
_PHASE_TAG = re.compile(r"\((\w[\w ]*)\.?\)")
_PHASE_WORD = re.compile(
    r"^(idealgas|liquid|liq|gas|vapor|solid)(?:phase)?|(idealgas|liquid|liq|gas|vapor|solid)$|(?<=^rho)([lvg])$"
)
_OF_COMPONENT = {*IDENTITIES, *AMOUNTS, "activity_coefficient", "henry_constant"}


@dataclass(frozen=True)
class Heading:
    text: str
    key: str | None = None
    """A property, or a role such as "smiles" or "temperature". None if it is not understood."""
    unit: str | None = None
    component: int | None = None
    """Counted from 0."""
    phase: Phase | None = None
    temperature_k: float | None = None
    pressure_pa: float | None = None
    amount: tuple[str, float] | None = None
    """The first component's share in every value of the column: a key of AMOUNTS and a number."""
    origin: Origin | None = None
    name: str = ""
    """The quantity as the heading spells it, squeezed. For an uncertainty, the quantity that it belongs to."""
    coverage: float = 1.0
    """An uncertainty is the standard one times this."""
    mapped: bool = False

    @property
    def target(self) -> str:
        """The "KEY[:UNIT]" that maps a heading to this meaning."""
        key = f"{self.key}_{self.component + 1}" if self.component is not None else self.key or "ignore"
        return f"{key}:{self.unit}" if self.key and self.unit else key


class HeadingParser:
    """Reads headings against one catalogue and one `--map`."""

    def __init__(self, options: Options) -> None:
        self._properties = options.properties
        self._names = spellings.property_names(options.properties.values()) | spellings.LOOSE | spellings.ROLES
        self._mapping = {plain_text(text).casefold(): target for text, target in options.mapping.items()}
        self._exact_mapping = {plain_text(text): target for text, target in options.mapping.items()}
        self.parse = lru_cache(maxsize=10_000)(self._parse)

    def si_unit(self, key: str | None) -> str | None:
        entry = self._properties.get(key or "")
        return entry.unit if entry else ROLE_UNITS.get(key or "")

    def scale(self, heading: Heading) -> Scale:
        """Raises UnitError if the heading's unit is missing or does not fit."""
        return scale_of(heading.unit, self.si_unit(heading.key) or "1")

    def _parse(self, text: str, below: str = "") -> Heading:
        """`below` is what a second header row adds: a unit or a condition."""
        above = plain_text(text[:MAX_HEADING_LENGTH])
        below = plain_text(below[:MAX_HEADING_LENGTH])
        whole = f"{above} {below}" if below[:1] in ("(", "[", "/") else f"{above} ({below})" if below else above
        stated, rest = _take_conditions(Heading(whole), whole.lstrip("# "))
        heading = self._uncertainty(Heading(whole)) or self._quantity(stated, rest)
        for spelling in (whole, above, rest):
            # "T" and "t" may be two columns, so an exact match comes first.
            if target := self._exact_mapping.get(spelling) or self._mapping.get(spelling.casefold()):
                return self._mapped(heading, rest, target)
        return heading

    def _quantity(self, stated: Heading, text: str) -> Heading:
        """The longest known name whose unit fits, or else the longest known name."""
        if text.lower() == "γ±" or percentage_of(text):
            key = percentage_of(text)
            return replace(stated, key=key or "mean_ionic_activity_coefficient", unit=text if key else None)
        if logarithm := re.fullmatch(r"(?i)(ln|lg|log(?:10)?)[ _]?(?:\((.+)\)|(?<=[ _])(.+))", text):
            inner = self._quantity(stated, logarithm[2] or logarithm[3])
            if inner.unit and self.si_unit(inner.key):
                return replace(inner, unit=f"{logarithm[1]}({inner.unit})")
        unfit = None
        for name, unit, is_set_off in _splits(text):
            for found, is_certain in self._meanings(stated, squeezed(name)):
                for spelling in _unit_spellings(unit, is_set_off):
                    candidate = replace(found, unit=spelling)
                    if found.key in AMOUNTS and (kind := percentage_of(unit)):
                        candidate = replace(candidate, key=found.key if found.key in ("y", "z") else kind)
                    if self._fits(candidate) and (unit or is_certain):
                        return candidate
                if is_certain and self.si_unit(found.key) and (is_set_off or not unit or is_unit(unit)):
                    unfit = unfit or replace(found, unit=unit or None)
        return unfit or stated

    def _fits(self, heading: Heading) -> bool:
        if heading.key == "value" or not self.si_unit(heading.key):
            return (heading.key == "value" and is_unit(heading.unit or "")) or not heading.unit
        try:
            self.scale(heading)
        except UnitError:
            return False
        return True

    def _meanings(self, stated: Heading, name: str) -> Iterator[tuple[Heading, bool]]:
        """What a name may stand for, and whether it does so even if no unit fits."""
        readings = [replace(stated, name=name)]
        if word := _PHASE_WORD.search(name):
            readings.append(replace(stated, name=name.replace(word[0], "", 1), phase=PHASES[word[word.lastindex or 0]]))
        for reading in readings[:]:
            if numbered := re.fullmatch(r"(?:comp(?:onent|ound)?(?=\d\D))?(\D*?)(?:of)?([1-9])(\D*)", reading.name):
                readings.append(replace(reading, name=numbered[1] + numbered[3], component=int(numbered[2]) - 1))
        if name.startswith(("solute", "compound")):
            readings.append(replace(stated, name=re.sub("^solute|^compound", "", name)))
        for reading in readings:
            known = spellings.SYMBOLS.get(reading.name) or (self._names.get(reading.name),)
            for key in (*known, *spellings.LETTERS.get(reading.name, ())):
                if key and (reading.component is None or key in _OF_COMPONENT):
                    is_salt = key == "activity_coefficient" and reading.amount and reading.amount[0] == "molality"
                    yield replace(reading, key="mean_ionic_activity_coefficient" if is_salt else key), key in known

    def _uncertainty(self, heading: Heading) -> Heading | None:
        """Reads "u(Tb)/K", "U(rho), k = 2", "Tb uncertainty (K)", "density_err", "± (%)" and "ur(p)"."""
        stated = _COVERAGE.search(heading.text)
        text = _tidy(_COVERAGE.sub("", heading.text))
        is_expanded = bool(stated) or "expanded" in text.lower()
        if self._names.get(squeezed(text)) not in (None, "uncertainty", "expanded_uncertainty"):
            return None
        if symbol := _UNCERTAINTY_SYMBOL.fullmatch(text):
            subject = f"{symbol[4] or symbol[5] or symbol[7]}{symbol[6] or symbol[8] or ''}"
            is_expanded, is_relative = is_expanded or symbol[2] == "U", "r" in (symbol[3] or "")
            if not self._quantity(*_take_conditions(heading, subject)).key and "%" not in subject:
                return None  # "u (m/s)" is a speed of sound
            subject += " (%)" if symbol[1] else ""
        else:
            subject = re.sub(r"(?<!γ)±|\+/-|^[uU]$", " ", _UNCERTAINTY.sub(" ", text))
            if subject == text:
                return None
            is_expanded, is_relative = is_expanded or text == "U", bool(re.search(r"(?i)(?<![a-z])rel", text))
        subject = re.sub(r"(?i)^[ _]*(?:of|in)[ _]", "", subject)
        found, subject = _take_conditions(heading, subject)
        quantity = self._quantity(found, _tidy(subject.replace("%", "")))
        name, unit = (quantity.name, quantity.unit) if quantity.key else _set_off_unit(subject.replace("%", ""))
        if not quantity.key and is_unit(name):
            name, unit = "", name
        if quantity.key not in (None, "value") or not self._names.get(squeezed(name)):
            unit = "%" if "%" in subject else "relative" if is_relative else unit
            coverage = float(stated[1]) if stated and stated[1] else 2.0 if is_expanded else 1.0
            return replace(found, key="uncertainty", unit=unit, name=squeezed(name), coverage=coverage or 1.0)
        return replace(found, key="uncertainty", unit="%" if "%" in subject else unit)

    def key_of(self, name: str) -> str | None:
        return self._names.get(name)

    def _mapped(self, natural: Heading, text: str, target: str) -> Heading:
        key, _, unit = (part.strip() for part in target.partition(":"))
        if key == "ignore":
            return Heading(natural.text, mapped=True)
        wanted = self._quantity(*_take_conditions(Heading(key), key))
        if wanted.key is None:
            raise ReadError(
                f'--map "{natural.text}={target}": {key!r} is neither a property nor a kind of column;'
                f" `tieline properties add {key} --unit UNIT` adds a property"
            )
        heading = replace(
            natural,
            key=wanted.key,
            component=wanted.component if wanted.component is not None else natural.component,
            phase=wanted.phase or natural.phase,
            temperature_k=natural.temperature_k or wanted.temperature_k,
            pressure_pa=natural.pressure_pa or wanted.pressure_pa,
            unit=natural.unit or _set_off_unit(text)[1],
            name=natural.name if natural.key == wanted.key else "" if "uncertainty" in wanted.key else wanted.name,
            mapped=True,
        )
        if wanted.key == "expanded_uncertainty":
            heading = replace(heading, key="uncertainty", coverage=natural.coverage if natural.coverage > 1 else 2.0)
        if not unit:
            return heading
        chosen = replace(heading, unit=unit)
        stated = heading.unit and self.si_unit(heading.key) and self._fits(heading) and self._fits(chosen)
        if stated and self.scale(heading).linear != self.scale(chosen).linear:
            raise ReadError(f"column {natural.text!r} is in {heading.unit}, but --map says {unit}")
        return chosen


def is_condition(text: str) -> bool:
    return bool(_CONDITION.fullmatch(plain_text(text).strip("()[]")))


def _take_conditions(heading: Heading, text: str) -> tuple[Heading, str]:
    """Moves conditions, the phase and words such as "predicted" from the text into the heading."""
    text = _AT_BOILING.sub(" at Tb ", text)
    text = re.sub(r"(?i)(?:(?<=^n_d)|(?<=^nd)|(?<=^ρ)|(?<=^d)(?=\^))[ ^]?(\d\d)\b", r" at \1 °C", text)
    for found in _CONDITION.finditer(text):
        kind = found.lastgroup or ""
        try:
            number = parse_number(found["number"])
            if kind == "temperature":
                heading = replace(heading, temperature_k=float(conversion(found[kind], "K").apply(number)))
            elif kind == "pressure":
                heading = replace(heading, pressure_pa=float(conversion(found[kind], "Pa").apply(number)))
            else:
                heading = replace(heading, amount=(kind, number / 100 if kind in PERCENTAGES else number))
        except (ValueError, UnitError):
            continue
        text = re.sub(rf"{re.escape(found[0])}(?: and\b)?", " ", text, count=1)
    for origin, words in _ORIGINS.items():
        if words.search(text):
            heading, text = replace(heading, origin=heading.origin or origin), words.sub(" ", text)
    for tag in _PHASE_TAG.finditer(text):
        if phase := PHASES.get(squeezed(tag[1])):
            heading, text = replace(heading, phase=phase), text.replace(tag[0], " ")
    return heading, _tidy(re.sub(r"(?<=[^\W\d])\(([1-9])\)", r"\1", text))


def _tidy(text: str) -> str:
    """Clears the punctuation that is left when words are taken out."""
    text = re.sub(r"(?<=[(\[])[ ,;]+|[ ,;]+(?=[)\]])", "", text)
    return " ".join(re.sub(r"\(\)|\[\]", " ", text).split()).strip(" _,;:*")


def _splits(text: str) -> Iterator[tuple[str, str, bool]]:
    """Ways to cut a heading into name and unit, longest name first, and whether punctuation sets the unit off."""
    name, unit = _set_off_unit(text)
    yield name, unit or "", unit is not None
    for gap in reversed(list(re.finditer(r"[ _]+(?:in )?|-|\.", name))):
        yield text[: gap.start()], text[gap.end() :], False


def _set_off_unit(text: str) -> tuple[str, str | None]:
    mark = re.search(r"[(\[/,]", text)
    if not mark:
        return text.strip(), None
    unit = text[mark.start() :].lstrip("/, ")
    enclosed = re.fullmatch(r"[(\[]((?:[^()]|\([^()]*\))*)[)\]]", unit)
    return text[: mark.start()].strip(), (enclosed[1] if enclosed else unit).removeprefix("in ").strip()


def _unit_spellings(unit: str, is_set_off: bool) -> list[str | None]:
    """A name such as density_kg_m3 has no room for a slash."""
    if is_set_off or "_" not in unit:
        return [unit or None]
    spaced = unit.replace("_per_", "/").replace("_", " ")
    return [spaced, spaced.replace(" ", "/", 1)]
