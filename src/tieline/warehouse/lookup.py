"""Identifying molecules with the help of what the store has learnt from its sources."""

from collections.abc import Sequence

import pyarrow as pa

from tieline.chem.claims import Claim
from tieline.chem.identity import Identity, identify
from tieline.errors import IdentityError
from tieline.schema.store import Store
from tieline.warehouse.snapshot import snapshot

_KNOWN = """
    WITH claim AS (
        SELECT inchikey, identifier FROM identifiers WHERE NOT is_disputed AND (kind = 'cas' OR ?)
        UNION ALL SELECT inchikey, inchikey FROM molecule)
    SELECT lower(identifier), any_value(smiles) FROM claim JOIN molecule USING (inchikey)
    WHERE lower(identifier) IN (SELECT text FROM wanted) GROUP BY 1 HAVING count(DISTINCT inchikey) = 1"""


def identify_in(store: Store, claims: Sequence[Claim], use_names: bool) -> list[Identity | IdentityError]:
    """Like `identify`, and the store's InChIKeys and CAS numbers resolve too.

    Loads leave `use_names` off: "compound 3" of one paper is not that of another.
    """
    results = identify(claims)
    failed = [index for index, result in enumerate(results) if isinstance(result, IdentityError)]
    if not failed or not store.exists():
        return results
    texts = list({text.strip().lower() for index in failed for text in claims[index] if text})
    with snapshot(store.location) as warehouse:
        wanted = pa.table({"text": pa.array(texts, pa.string())})
        known = dict(warehouse.execute(_KNOWN, [use_names], wanted=wanted).fetchall())
    if known:
        for index, result in zip(failed, identify([claims[index] for index in failed], known), strict=True):
            results[index] = result
    return results
