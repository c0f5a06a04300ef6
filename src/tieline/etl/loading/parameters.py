"""Writing the parameters that a file gives, and tying simulation methods to them."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import sqlalchemy as sa

from tieline.errors import ReadError
from tieline.etl.batch import ParameterSet, RanWith, TypeParameters
from tieline.schema.atom_types import add_atom_types
from tieline.schema.revision import Revision
from tieline.schema.tables import models, provenance

_TIES = provenance.method_parameter_set.join(models.parameter_set)


def write_given_sets(revision: Revision, load_id: int, sets: Sequence[tuple[Mapping[str, Any], ParameterSet]]) -> range:
    """Each comes with its system_id or atom_type_id. Returns their ids."""
    if not sets:
        return range(0)
    shared = {"load_id": load_id, "parameter_status": "literature"}
    ids = revision.append_new("parameter_set", [{**given._asdict(), **subject, **shared} for subject, given in sets])
    revision.append(
        "parameter",
        [
            {"parameter_set_id": id_, "parameter": name, "value": value, "unit": unit}
            for id_, (_, given) in zip(ids, sets, strict=True)
            for name, value, unit in given.values
        ],
    )
    return ids


def tie_methods(revision: Revision, load_id: int, uses: Iterable[RanWith]) -> None:
    """Each load has sets of its own, so that they go when it is superseded or hidden, and no others do."""
    uses = list(dict.fromkeys(uses))
    if not uses:
        return
    method_ids, new = revision.find_or_add("method", "method", ({"method": use.method} for use in uses))
    typed = list(dict.fromkeys((use.method, given) for use in uses for given in use.types))
    _refuse_other_values(revision, typed, method_ids.keys() - new)
    type_ids = add_atom_types(revision, (given[:3] for _, given in typed))
    sets = [({"atom_type_id": type_ids[given[:2]]}, given.parameters) for _, given in typed]
    links = list(
        zip((method_ids[method] for method, _ in typed), write_given_sets(revision, load_id, sets), strict=True)
    )
    for method, version in dict.fromkeys((use.method, version) for use in uses for version in use.versions):
        links += [(method_ids[method], id_) for id_ in _untied_sets(revision, method_ids[method], *version)]
    revision.append_new("method_parameter_set", [{"method_id": m, "parameter_set_id": s} for m, s in links])


def _refuse_other_values(revision: Revision, typed: Sequence[tuple[str, TypeParameters]], stored: Set[str]) -> None:
    """A method means one value of each parameter, or its runs could not tell which they had."""
    method, types, parameter = provenance.method.c.method, models.atom_type.c, models.parameter.c
    query = (
        sa.select(method, types.scheme, types.atom_type, parameter.parameter, parameter.value)
        .select_from(provenance.method.join(_TIES).join(models.atom_type).join(models.parameter))
        .where(models.parameter_set.c.load_id.not_in(sa.select(provenance.supersession.c.load_id)))
        .where(models.parameter_set.c.load_id.is_not(None))
    )
    values = {tuple(row[:4]): row.value for row in revision.select_where_in(query, method, stored)}
    for name, given in typed:
        for kind, value, _ in given.parameters.values:
            if (earlier := values.setdefault((name, given.scheme, given.atom_type, kind), value)) != value:
                raise ReadError(
                    f"{name} has {earlier:.8g} and {value:.8g} for the {kind} of {given.scheme}/{given.atom_type}."
                    " If this file corrects an earlier one, load it with --replaces FILE_NAME"
                )


def _untied_sets(revision: Revision, method_id: int, model: str, number: int) -> Sequence[int]:
    """The version's sets, unless it is the one of its model that the method was last tied to."""
    version, sets, link = models.model_version.c, models.parameter_set.c, provenance.method_parameter_set.c
    connection = revision.connection
    id_ = connection.scalar(
        sa.select(version.model_version_id).where(version.model == model, version.version == number)
    )
    if id_ is None:
        raise ReadError(f"it was simulated with {model}:{number}, which this store does not have")
    tied = sa.select(sets.model_version_id).select_from(_TIES.join(models.model_version))
    tied = tied.where(link.method_id == method_id, version.model == model)
    if connection.scalar(tied.order_by(link.method_parameter_set_id.desc()).limit(1)) == id_:
        return []
    query = sa.select(sets.parameter_set_id).where(sets.model_version_id == id_)
    return connection.scalars(query.order_by(sets.parameter_set_id)).all()
