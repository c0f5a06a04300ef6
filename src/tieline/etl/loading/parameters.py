"""Writing the parameters that a file gives, and tying simulation methods to them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from tieline.errors import ReadError
from tieline.etl.batch import ParameterSet, RanWith
from tieline.schema.atom_types import add_atom_types
from tieline.schema.revision import Revision
from tieline.schema.tables import models, provenance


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
    uses = list(dict.fromkeys(uses))
    if not uses:
        return
    method_ids, _ = revision.find_or_add("method", "method", ({"method": use.method} for use in uses))
    typed = list(dict.fromkeys((use.method, given) for use in uses for given in use.types))
    type_ids = add_atom_types(revision, (given[:3] for _, given in typed))
    sets = [({"atom_type_id": type_ids[given[:2]]}, given.parameters) for _, given in typed]
    links = list(
        zip((method_ids[method] for method, _ in typed), write_given_sets(revision, load_id, sets), strict=True)
    )
    for method, version in dict.fromkeys((use.method, version) for use in uses for version in use.versions):
        links += [(method_ids[method], id_) for id_ in _untied_sets(revision, method_ids[method], *version)]
    revision.append_new("method_parameter_set", [{"method_id": m, "parameter_set_id": s} for m, s in links])


def _untied_sets(revision: Revision, method_id: int, model: str, number: int) -> Sequence[int]:
    version, sets, link = models.model_version.c, models.parameter_set.c, provenance.method_parameter_set.c
    connection = revision.connection
    id_ = connection.scalar(
        sa.select(version.model_version_id).where(version.model == model, version.version == number)
    )
    if id_ is None:
        raise ReadError(f"it was simulated with {model}:{number}, which this store does not have")
    tied = sa.select(link.parameter_set_id).where(link.method_id == method_id)
    query = sa.select(sets.parameter_set_id).where(sets.model_version_id == id_, sets.parameter_set_id.not_in(tied))
    return connection.scalars(query.order_by(sets.parameter_set_id)).all()
