"""The part of the Python API that trains models and uses them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tieline.api import reaction_inputs
from tieline.api.base import Base, PathLike, several
from tieline.errors import TielineError
from tieline.models.solvent_effects.options import NAME as SOLVENT_EFFECTS

if TYPE_CHECKING:
    from tieline.api.models import Models


class Modelling(Base):
    @property
    def models(self) -> "Models":
        """Model versions: `list`, `show`, `diff`, `promote`, `register` and `export`."""
        from tieline.api.models import Models

        return Models(self.store)

    def train(
        self,
        model: str,
        *,
        property: str | Sequence[str] | None = None,
        source: str | Sequence[str] | None = None,
        molecule: str | Sequence[str] | None = None,
        seed: int = 0,
        test: PathLike | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Train a new version per property and make it current. Returns each with its held-out scores.

        `test` is a file of molecules, or of reactions or solvents, to keep out in place of a random fifth. Other
        options are the model's own.
        """
        from tieline.models.training import TrainSettings, train

        self._require_properties(several(property))
        if not 0 <= seed < 2**63:
            raise TielineError("the seed must be a whole number from 0 up")
        kept_out = None
        if test is not None and model == SOLVENT_EFFECTS:
            kept_out = reaction_inputs.test_keys(self, Path(test), options.get("split", "reaction"))
        elif test is not None:
            kept_out = self._inchikeys_in(Path(test))
        molecules = [self._inchikey(text) for text in several(molecule)]
        settings = TrainSettings(
            model, several(property), several(source), seed, kept_out, molecules=molecules, options=options
        )
        trained = train(self.store, settings)
        versions = self.models.list(model)
        return versions[versions["version"].isin([new.version for new in trained])].reset_index(drop=True)

    def predict(
        self,
        molecules: str | Iterable[str] | None = None,
        *,
        input: PathLike | None = None,
        solvent: str | Iterable[str] | None = None,
        property: str | Sequence[str] | None = None,
        model: str | None = None,
        temperature: float | Iterable[float] | None = None,
        from_structure: bool = False,
        save: bool = False,
    ) -> pd.DataFrame:
        """One row per input and property, in input order: always the model's value, even beside a measurement.

        An input that cannot be predicted keeps its rows, with `error` filled. `model` is "gcgp" or "gcgp:3".
        Properties at a `temperature` (K) start from the molecule's measured constants, unless `from_structure`.
        Reaction SMILES go with each `solvent`, or come from a file with reaction_smiles and solvent_smiles.
        """
        from tieline.models.predictions import predict

        self._require_properties(several(property))
        temperatures, named = [float(kelvin) for kelvin in several(temperature)], several(molecules)
        solvents = several(solvent)
        if solvents or (model or "").startswith(SOLVENT_EFFECTS) or reaction_inputs.are_given(named, input):
            from tieline.models.solvent_effects import predicting

            asked = reaction_inputs.asked(named, input, solvents, temperatures)
            return predicting.predict(self.store, asked, several(property), model, save)
        inputs = self._inputs(named, input)
        return predict(self.store, inputs, several(property), model, save, temperatures, from_structure)

    def suggest(
        self, query: str, *, candidates: str | None = None, property: str | Sequence[str] | None = None, count: int = 10
    ) -> pd.DataFrame:
        """The measurements that would most reduce the uncertainty over the molecules of a query, best first.

        `candidates` is a query for what could be measured, if not those molecules themselves. Each query has a
        column smiles or inchikey.
        """
        from tieline.models.suggestions import suggest

        self._require_properties(several(property))
        targets = self._structures_of(query)
        offered = self._structures_of(candidates) if candidates else targets
        return suggest(self.store, targets, offered, several(property), count)
