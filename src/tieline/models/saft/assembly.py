"""Putting a fluid or blend together from the parameters and values in the store."""

from collections.abc import Sequence
from importlib import import_module
from itertools import combinations

import numpy as np

from tieline.chem.composition import mole_fractions
from tieline.chem.refrigerants import refrigerant_of
from tieline.chem.structure import Structure
from tieline.errors import IdentityError, TielineError
from tieline.models import registry
from tieline.models.kinds import KINDS
from tieline.models.parameters import StoredSet, read_sets
from tieline.models.registry import Version
from tieline.models.saft import blends, data, fits
from tieline.models.saft.curves import EQUATION, PURE_UNITS
from tieline.models.saft.fluid import Component, Fluid, Pair
from tieline.models.saft.ideal_gas import ideal_gas
from tieline.schema.store import Store
from tieline.warehouse.lookup import identify_in
from tieline.warehouse.snapshot import Snapshot, snapshot

MOST_COMPONENTS = 30
_FITTED, _PREDICTED = "soft-saft", "sigma-saft"


def assemble(
    store: Store, names: Sequence[str], by_mole: Sequence[float], by_mass: Sequence[float], model: str | None
) -> Fluid:
    if not 1 <= len(names) <= MOST_COMPONENTS:
        raise TielineError(f"name a fluid, a blend such as R410A, or up to {MOST_COMPONENTS} components")
    if model and model.partition(":")[0] not in (_FITTED, _PREDICTED):
        raise TielineError(f"the models of fluids are {_FITTED} and {_PREDICTED}, not {model}")
    claims, standard = blends.components(names)
    if sum(map(bool, (by_mole, by_mass, standard))) > 1:
        raise TielineError("give one composition: a blend's number, mole fractions or mass fractions")
    structures = []
    for found in identify_in(store, [claim for _, claim in claims], use_names=True):
        if isinstance(found, IdentityError):
            raise found
        structures.append(found.structure)
    keys = [structure.inchikey for structure in structures]
    if len(set(keys)) < len(keys):
        raise TielineError("a component is named twice")
    labels = [label for label, _ in claims]
    if standard:
        labels = [r.number if (r := refrigerant_of(key)) else label for key, label in zip(keys, labels, strict=True)]
    fractions = _composition(by_mole or by_mass or standard, bool(by_mole), structures)
    with snapshot(store.location) as warehouse:
        known = registry.versions(warehouse)
        versions = registry.named(known, model) if model else [version for version in known if version.is_current]
        sets = _pure_sets(store, warehouse, versions, dict(zip(keys, labels, strict=True)), model)
        values, capacities = data.fluid_data(warehouse, (), keys), data.ideal_gas_heat_capacities(warehouse, keys)
        components = [
            Component(
                label,
                structure.molar_mass_g_mol / 1000,
                sets[key],
                ideal_gas(structure.smiles, *capacities[capacities["inchikey"] == key].iloc[:, 1:].to_numpy(float).T),
                values[key].rows if key in values else None,
            )
            for key, label, structure in zip(keys, labels, structures, strict=True)
        ]
        pairs = _pairs(store, warehouse, known, [sets[key] for key in keys]) if len(keys) > 1 else {}
    return Fluid(names[0].strip() if standard else " + ".join(labels), components, pairs, fractions)


def _composition(given: Sequence[float] | None, is_molar: bool, structures: Sequence[Structure]) -> list[float] | None:
    if not given:
        return [1.0] if len(structures) == 1 else None
    if len(given) > len(structures):
        raise TielineError(f"there are {len(given)} fractions for {len(structures)} components")
    are_percent = len(given) == len(structures) and abs(sum(given) - 100) < 1.01
    basis = "mole_fraction" if is_molar else "mass_fraction"
    amounts = {index: (basis, share / 100 if are_percent else share) for index, share in enumerate(given)}
    return mole_fractions(amounts, [structure.molar_mass_g_mol / 1000 for structure in structures])


def _pure_sets(
    store: Store, warehouse: Snapshot, versions: Sequence[Version], labels: dict[str, str], model: str | None
) -> dict[str, StoredSet]:
    """A fitted set where there is one, and else a predicted one."""
    allowed = {(version.model, version.version) for version in versions}
    stored = [s for s in read_sets(warehouse, EQUATION, PURE_UNITS, labels) if (s.model, s.version) in allowed]
    found = {s.subject: s for s in sorted(stored, key=lambda s: s.model == _FITTED)}
    predictor = next((version for version in versions if version.model == _PREDICTED), None)
    if predictor and (missing := [key for key in labels if key not in found]):
        predicted = import_module(KINDS[_PREDICTED].module).parameter_sets(store, predictor, missing)
        found |= {key: StoredSet(_PREDICTED, predictor.version, key, True, each) for key, each in predicted.items()}
    if missing := [label for key, label in labels.items() if key not in found]:
        raise TielineError(
            f"{model or 'the store'} has no parameters for {', '.join(missing)}: fit them to vapour pressures and "
            f"densities with `tieline train {_FITTED}`, or predict them from a sigma profile with "
            f"`tieline train {_PREDICTED}`"
        )
    return found


def _pairs(
    store: Store, warehouse: Snapshot, known: Sequence[Version], pure: Sequence[StoredSet]
) -> dict[tuple[int, int], Pair]:
    """By the places of the two components, in the order of their InChIKeys."""
    places = sorted(range(len(pure)), key=lambda place: pure[place].subject)
    versions = {version.scope: version for version in known if version.model == _FITTED and version.is_current}
    points = data.equilibria(warehouse, (), [each.subject for each in pure])
    pairs = {}
    for i, j in combinations(places, 2):
        scope = f"{pure[i].subject}+{pure[j].subject}"
        pairs[i, j] = Pair(fits.DEFAULT_BINARY, None, points[points["pair"] == scope])
        if scope in versions:
            arrays = versions[scope].arrays(store)
            # Binary parameters make up for the very pure ones that they were fitted with.
            if np.allclose(arrays["parameters"], [pure[k].parameters.values for k in (i, j)], 1e-9, 0):
                pairs[i, j] = pairs[i, j]._replace(sets=fits.parameter_sets(arrays), version=versions[scope])
    return pairs
