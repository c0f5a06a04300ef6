"""What each row is about: its molecules, and their amounts in a mixture."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from tieline.chem.claims import Claim
from tieline.errors import ReadError
from tieline.etl.batch import Subject
from tieline.etl.readers.base import Options
from tieline.etl.readers.table.cells import MISSING, Notation, plain_text, with_decimal_point
from tieline.etl.readers.table.grammar import Heading
from tieline.etl.readers.table.scales import scale_of
from tieline.etl.readers.table.spellings import AMOUNTS, IDENTITIES, LOOSE

_WATER = Claim(smiles="O", name="water")
_SOLVENT_FIELDS = {"solvent_smiles": "smiles", "solvent": "identifier"}
TOO_VAGUE = {"formula", "molar_mass"}

Fields = dict[str, int]
"""The column of each field of a Claim."""


class Subjects:
    """The identity and composition columns of a table. Raises ReadError if they leave a molecule unnamed."""

    def __init__(self, columns: Mapping[int, Heading], options: Options, title: str) -> None:
        self._columns = columns
        self.amounts = {index: heading for index, heading in columns.items() if heading.key in AMOUNTS}
        self.is_mixture = bool(self.amounts) or any(heading.amount for heading in columns.values())
        self._solvent = {_SOLVENT_FIELDS[h.key]: index for index, h in columns.items() if h.key in _SOLVENT_FIELDS}
        self._fields = self._identity_columns()
        if self.is_mixture and self._solvent:
            self._fields, self._solvent = [*(self._fields or [{}]), self._solvent], {}
        self._given = self._given_claims(options.molecules, title)
        self._fields += [{}] * (len(self._given) - len(self._fields))
        self.count = len(self._given)
        self.has_solvent = bool(self._solvent)
        self.indices = sorted(index for fields in (*self._fields, self._solvent) for index in fields.values())
        """The columns that `subject` reads."""
        self._check()

    @property
    def meanings(self) -> dict[int, str]:
        meanings = {index: f"{key} of the solvent" for key, index in self._solvent.items()}
        for number, fields in enumerate(self._fields, 1):
            whose = f" of component {number}" if self.count > 1 else ""
            meanings |= {index: key.replace("_", " ") + whose for key, index in fields.items()}
        in_water = ", in water" if self._given[-1] == _WATER else ""
        for index, heading in self.amounts.items():
            meanings[index] = f"{heading.key} of component {(heading.component or 0) + 1}{in_water}"
        return meanings

    def subject(self, row: tuple[str, ...], notations: Mapping[int, Notation]) -> Subject | None:
        """From the cells of `indices`. None if a molecule is unnamed; unnamed ones at the end are just absent."""
        cells = dict(zip(self.indices, row, strict=True))
        claims = [
            self._claim(given, fields, cells, notations)
            for given, fields in zip(self._given, self._fields, strict=True)
        ]
        while len(claims) > 1 and not any(claims[-1]):
            claims.pop()
        solvent = self._claim(Claim(), self._solvent, cells, notations)
        if not all(map(any, claims)):
            return None
        return Subject(tuple(claims), ((solvent, 1.0),) if any(solvent) else ())

    def _claim(
        self, given: Claim, fields: Fields, cells: Mapping[int, str], notations: Mapping[int, Notation]
    ) -> Claim:
        stated = {}
        for key, index in fields.items():
            text = cells[index]
            if text == "Na" or text.lower() not in MISSING:
                stated[key] = text if key in ("smiles", "inchi") else plain_text(text)
        if mass := stated.pop("molar_mass", None):
            # It only checks the identity, so one that cannot be read is passed over.
            with suppress(ValueError, ArithmeticError):
                index = fields["molar_mass"]
                factor = Decimal(f"{scale_of(self._columns[index].unit, 'g/mol').linear.scale:g}").normalize()
                stated["molar_mass"] = f"{Decimal(with_decimal_point(mass, notations[index])) * factor:f}"
        return given._replace(**stated)

    def _identity_columns(self) -> list[Fields]:
        components: list[Fields] = []
        found = [(index, heading) for index, heading in self._columns.items() if heading.key in IDENTITIES]
        for index, heading in sorted(found, key=lambda item: (not item[1].mapped, item[1].name in LOOSE)):
            number = heading.component or 0
            components += [{} for _ in range(number + 1 - len(components))]
            first = components[number].setdefault(heading.key or "", index)
            if first != index and self._columns[first].text == heading.text:
                raise ReadError(
                    f"two columns are headed {heading.text!r}. Number the components of a mixture"
                    f" ({heading.key}_1, {heading.key}_2), or put tables one below the other"
                )
        return components

    def _given_claims(self, molecules: tuple[str, ...], title: str) -> list[Claim]:
        """What `--molecule` or the title adds to each component."""
        given = [Claim(identifier=molecule) for molecule in molecules]
        named = sum(bool(fields.keys() - TOO_VAGUE) for fields in self._fields)
        if self.is_mixture and named == len(self._fields) == 1:
            if len(given) == 1:
                return [Claim(), *given]
            if not given and re.search(r"(?i)(?<![a-z])(?<!non.)aqueous|\bin water\b", title):
                return [Claim(), _WATER]
        if given and any("identifier" in fields for fields in self._fields[: len(given)]):
            raise ReadError("the table names its own molecules, so --molecule does not apply")
        return given + [Claim()] * (max(len(self._fields), 1) - len(given))

    def _check(self) -> None:
        for number, (given, fields) in enumerate(zip(self._given, self._fields, strict=True), 1):
            if not any(given) and not fields:
                whose = "the molecule" if self.count == 1 else f"component {number}"
                raise ReadError(
                    f"no column names {whose}. Give it with --molecule ID, or name the column with"
                    ' --map "HEADER=smiles" (or name, cas, inchi, identifier)'
                )
        needed = max([heading.component or 0 for heading in self.amounts.values()] + [int(self.is_mixture)]) + 1
        if self.count < needed:
            heading = next(h for h in self._columns.values() if h.key in AMOUNTS or h.amount)
            raise ReadError(
                f"column {heading.text!r} gives a composition, but component {self.count + 1} is not named. Give the"
                f' solvent or other component with --molecule ID, or use --map "{heading.text}=ignore"'
            )
        if self.count > 1 and not self.is_mixture:
            raise ReadError(
                f"there are {self.count} components but no composition. Name its column with"
                ' --map "HEADER=x_1" (or mass_fraction_1, molality_1)'
            )
