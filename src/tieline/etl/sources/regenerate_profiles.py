"""Compute the packaged sigma profiles again, and add those of any SMILES given.

python -m tieline.etl.sources.regenerate_profiles [--only-new] [SMILES...]
"""

import json

import click

from tieline.chem.quantum.surface import compute_surface
from tieline.chem.structure import from_smiles
from tieline.etl.sources.profile_records import PACKAGED, record


@click.command(help=__doc__)
@click.argument("added", nargs=-1)
@click.option("--only-new", is_flag=True, help="Keep the profiles that the file has.")
def main(added: tuple[str, ...], only_new: bool) -> None:
    lines = {json.loads(line)["smiles"]: line for line in PACKAGED.path.read_text("utf-8").splitlines(keepends=True)}
    for smiles in dict.fromkeys([*lines, *(from_smiles(text).smiles for text in added)]):
        if not (only_new and smiles in lines):
            click.echo(smiles, err=True)
            lines[smiles] = record(smiles, compute_surface(smiles))
    PACKAGED.path.write_text("".join(lines.values()), "utf-8")


if __name__ == "__main__":
    main()
