"""Folders of small synthetic files."""

import random

from synthetic import branched_molecules


def lab_tables(folder, count, rows):
    """Each file shares half of its molecules with the next."""
    folder.mkdir(parents=True)
    molecules, draw = branched_molecules((count + 1) * rows // 2 + 1), random.Random(0).uniform
    for number in range(count):
        lines = (
            f"{smiles},{draw(280, 350):.2f},{draw(800, 1200):.1f},{draw(1, 9):.3f}\n"
            for smiles in molecules[number * rows // 2 :][:rows]
        )
        heading = "smiles,T (K),liquid density (kg/m3),liquid viscosity (mPa s)\n"
        (folder / f"{number:04}.csv").write_text(heading + "".join(lines))
    return folder


def awkward_tables(folder, count, seed=0):
    """Few molecules and values, so many duplicates. Also mixtures, copies, bad rows, wild values and bad files."""
    folder.mkdir(parents=True)
    rng, text = random.Random(seed), ""
    pick = rng.choice

    def lines(make):
        return "".join(",".join(map(str, make())) + "\n" for _ in range(rng.randint(1, 6)))

    kinds = {
        "smiles,T (K),phase,density (kg/m3)\n": lambda: (
            pick(["CCO", "OCC", "O", "CO", "C1CC"]), pick([280, 300]), pick(["liquid", "gas"]), pick([800, 900, 9e9])
        ),
        "smiles_1,smiles_2,x1,T (K),density (kg/m3)\n": lambda: (
            *rng.sample(["O", "CO", "CCCO"], 2), pick([0.25, 0.75]), 300, pick([800, 900])
        ),
        "name,cas,Tb (K)\n": lambda: (*pick([("ethanol", "64-17-5"), ("water", "67-56-1")]), pick([351, ">351", "?"])),
    }  # fmt: skip
    for number in range(count):
        heading, luck = pick(list(kinds)), rng.random()
        text = text if luck < 0.1 and text else "smiles,Tb\nCO,337\n" if luck < 0.2 else heading + lines(kinds[heading])
        (folder / f"{number:04}.csv").write_text(text)
    return folder
