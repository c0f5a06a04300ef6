"""COSMOtherm names a compound after its file, so names have no spaces and small molecules go by formula."""

import re
from collections.abc import Iterable

from tieline.chem.claims import Claim
from tieline.errors import ReadError
from tieline.etl.readers.base import Options

_FILE_NAMES = {
    "h2o": "water", "h2": "hydrogen", "n2": "nitrogen", "o2": "oxygen", "co": "carbon monoxide",
    "co2": "carbon dioxide", "cs2": "carbon disulfide", "h2s": "hydrogen sulfide", "so2": "sulfur dioxide",
    "n2o": "nitrous oxide", "nh3": "ammonia", "hcl": "hydrogen chloride", "h2o2": "hydrogen peroxide",
    "ch4": "methane", "ch3cl": "chloromethane", "ch2cl2": "dichloromethane", "chcl3": "chloroform",
    "ccl4": "carbon tetrachloride", "cf4": "tetrafluoromethane", "sf6": "sulfur hexafluoride",
    "propanone": "acetone",
}  # fmt: skip
# Where a name is usually written as two words: "lactic acid", "ethyl acetate", "diethyl ether".
_WORD_BREAK = re.compile(
    r"(?<=ic)(?=acid$|anhydride$)"
    r"|(?<=yl)(?=(?:ether|ketone|alcohol|sulfoxide|sulfide|chloride|bromide|iodide|(?:(?!yl|ene)[a-z]){3,12}ate)$)"
    r"|(?<=ene)(?=(?:glycol|carbonate|oxide)$)"
)


def transition_states(options: Options) -> dict[str, str]:
    """The reaction of each compound that `--map "NAME=transition_state:REACTION"` names."""
    return _mapped(options, "transition_state:")


def claims_for(names: Iterable[str], options: Options) -> dict[str, Claim]:
    """`--map "NAME=smiles:SMILES"` identifies one compound, and `--molecule` all in order of their first appearance."""
    stated = _mapped(options, "smiles:")
    claims = {name: Claim(smiles=stated[name]) if name in stated else Claim(name=_usual_name(name)) for name in names}
    if not options.molecules:
        return claims
    if len(options.molecules) != len(claims):
        listed = ", ".join(list(claims)[:10])
        raise ReadError(f"it has {len(claims)} compounds ({listed}); give --molecule for each, or for none")
    return {
        name: claim._replace(identifier=molecule)
        for (name, claim), molecule in zip(claims.items(), options.molecules, strict=True)
    }


def _mapped(options: Options, kind: str) -> dict[str, str]:
    return {name: text.removeprefix(kind).strip() for name, text in options.mapping.items() if text.startswith(kind)}


def _usual_name(file_name: str) -> str:
    name = re.sub(r"_c\d+$", "", file_name)
    return _FILE_NAMES.get(name.lower()) or _WORD_BREAK.sub(" ", name)
