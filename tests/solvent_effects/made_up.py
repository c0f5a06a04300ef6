"""Synthetic solvent effects on hydrogen abstraction, which follow a simple law, and work for the torch process."""

import pkgutil
import sys
from itertools import combinations

import numpy as np
import pandas as pd

G, H = "activation_solvation_free_energy", "activation_solvation_enthalpy"
RATE = "second_order_rate_constant"
KCAL = 4184.0

# A radical: the atom that takes the hydrogen, how many it has already, what hangs on it, and a polarity.
RADICALS = [
    *(("C", 2, rest, 0.1 * len(rest) + 0.6 * rest.count("O")) for rest in ("C", "CC", "CCC", "O", "CO", "OC", "CCO")),
    *(("O", 0, rest, 1.5 + 0.5 * rest.count("O")) for rest in ("C", "CC", "O", "OC")),
]
SOLVENTS = {
    smiles: (3 * smiles.endswith("O") + 2 * smiles.count("N") + smiles.count("O") + smiles.count("Cl")) / len(smiles)
    for smiles in "CO CCO CCCO CCCCO CCCCCO CCCCC CCCCCC CCCCCCC CCOCC COC CCCOC CC#N CCC#N CCCC#N CCCl CCCCl".split()  # noqa: SIM905
}


def reaction(donor, taker):
    def written(radical, first, centre=""):
        atom, hydrogens, rest, _ = radical
        counts = [{"C": 2, "O": 0}[other] + (n == len(rest) - 1) for n, other in enumerate(rest)]
        chain = "".join(
            f"[{other}H{count}:{first + 1 + n}]" for n, (other, count) in enumerate(zip(rest, counts, strict=True))
        )
        return f"{centre}[{atom}H{hydrogens}:{first}]{chain}"

    return f"{written(donor, 1, '[H:20]')}.{written(taker, 10)}>>{written(donor, 1)}.{written(taker, 10, '[H:20]')}"


def table():
    """Both directions of 55 reactions in 16 solvents, in the published layout (kcal/mol)."""
    rows = [
        (reaction(donor, taker), solvent, (1.5 * donor[3] - taker[3]) * polarity, pair)
        for pair, two in enumerate(combinations(RADICALS, 2))
        for donor, taker in (two, two[::-1])
        for solvent, polarity in SOLVENTS.items()
    ]
    rows = pd.DataFrame(rows, columns=["rxn_smiles", "solvent_smiles", "ddGsolv", "pair"])
    noise = np.random.default_rng(0).normal(0, 0.05, (2, len(rows)))
    return rows.assign(ddGsolv=rows["ddGsolv"] + noise[0], ddHsolv=1.6 * rows["ddGsolv"] + noise[1]).round(3)


def rates():
    """Some of the same as rate constants, at two temperatures."""
    rows = table().query("pair % 2 == 0").merge(pd.Series([280.0, 330.0], name="temperature (K)"), how="cross")
    rate = 1e5 * np.exp(-(5 + rows["ddGsolv"]) * KCAL / 8.314 / rows["temperature (K)"])
    return rows[["rxn_smiles", "solvent_smiles", "temperature (K)"]].assign(**{f"{RATE} (m3/(mol s))": rate})


def call(name, *arguments):
    return pkgutil.resolve_name(name)(*arguments)


def chemprop(*words):
    from chemprop.cli.main import main

    sys.argv = ["chemprop", *map(str, words)]
    main()


def save_unusual_model(path):
    """Untrained, with each choice that Chemprop's defaults do not make, and the reaction first."""
    import torch
    from chemprop import models, nn

    torch.manual_seed(0)
    blocks = [
        nn.AtomMessagePassing(106, 28, 12, True, activation="prelu"),
        nn.AtomMessagePassing(d_h=7, undirected=True),
    ]
    scaling = nn.UnscaleTransform([1.0, -2.0], [3.0, 4.0])
    head = nn.RegressionFFN(2, 19, [9, 5], activation=torch.nn.Tanh(), output_transform=scaling)
    model = models.MulticomponentMPNN(nn.MulticomponentMessagePassing(blocks, 2), nn.MeanAggregation(), head, True)
    for values in (model.bn.running_mean, model.bn.running_var, model.bn.weight.data, model.bn.bias.data):
        values.uniform_(0.5, 2)
    models.save_model(path, model, ["ddHsolv", "ddGsolv"])


def save_trap(path, marker):
    """A file that makes a folder when it is unpickled."""
    import os

    import torch

    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(marker),)

    torch.save({"hyper_parameters": Trap()}, path)


def gradient_difference():
    """The largest between the written-out gradients and those of Chemprop's own message passing."""
    import torch

    from tieline.models.solvent_effects import gradients, network
    from tieline.models.solvent_effects.design import Design, Encoder, Pairs

    encoder = Encoder(width=8, depth=4)
    design = Design(solvent=encoder, reaction=encoder, head=(), n_targets=1)
    pairs = Pairs([reaction(*RADICALS[n : n + 2]) for n in range(9)], ["O", "C1CC1O", "CC(C)=O"], *[None] * 6)
    model, differences = network.build(design), []
    for block, graphs in zip(model.message_passing.blocks, network.featurize(design, pairs), strict=True):
        batch = graphs.batch(np.array([2, 0, 1]))
        both = gradients.encode(block, model.agg, batch, 3), model.agg(block(batch), batch.batch)
        own, stock = (torch.autograd.grad(encoding.sin().sum(), list(block.parameters())) for encoding in both)
        differences += [float((one - other).abs().max()) for one, other in zip(own, stock, strict=True)]
    return max(differences)
