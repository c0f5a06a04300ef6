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


def claims_for(names: Iterable[str], options: Options) -> dict[str, Claim]:
    """`--molecule` identifies the compounds in order of their first appearance."""
    claims = {name: Claim(name=_usual_name(name)) for name in names}
    if not options.molecules:
        return claims
    if len(options.molecules) != len(claims):
        listed = ", ".join(list(claims)[:10])
        raise ReadError(f"it has {len(claims)} compounds ({listed}); give --molecule for each, or for none")
    return {
        name: claim._replace(identifier=molecule)
        for (name, claim), molecule in zip(claims.items(), options.molecules, strict=True)
    }


def _usual_name(file_name: str) -> str:
    name = re.sub(r"_c\d+$", "", file_name)
    return _FILE_NAMES.get(name.lower()) or _WORD_BREAK.sub(" ", name)
