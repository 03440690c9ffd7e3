"""How do QK norm, QK-Clip and soft-capping compare, across rates and under AdamW and Muon?"""

import math
from statistics import mean

import figures
import lab

OPTIMIZERS = {"AdamW": {"optimizer": "adamw"}, "Muon": {"optimizer": "muon"}}
REMEDIES: dict[str, lab.Options] = {
    "none": {"qk-norm": "off"},
    "QK norm": {"qk-norm": "on"},
    "QK-Clip": {"qk-norm": "off", "qk-clip": 100},
    "soft cap": {"qk-norm": "off", "soft-cap": 50},
    "norm and clip": {"qk-norm": "on", "qk-clip": 100},
}
RATES = [3e-3, 3e-2, 0.1, 0.3]


def sensitivity(losses: list[float]) -> float:
    """The mean loss over the rates, none counting as worse than guessing, less the best."""
    return mean(min(loss, math.log(10)) for loss in losses) - min(losses)


def main() -> None:
    grid = lab.train_grid(lab.STRESS, OPTIMIZERS, REMEDIES, lab.rates(RATES))
    lab.save_results("remedies", ["optimizer", "remedy", "lr"], grid)

    panels, rows = figures.panels(2, 2, sharex=True, sharey="row"), []
    for column, optimizer in enumerate(OPTIMIZERS):
        for index, remedy in enumerate(REMEDIES):
            by_rate = [grid[optimizer, remedy, rate] for rate in RATES]
            losses = [[run.loss for run in runs] for runs in by_rate]
            by_seed = [sensitivity(list(seed)) for seed in zip(*losses, strict=True)]
            rows.append([optimizer, remedy, *map(lab.spread, losses), lab.spread(by_seed)])
            style = {"label": remedy, "marker": "o", "linestyle": "--" if remedy == "norm and clip" else "-"}
            figures.band(panels[0][column], RATES, losses, index, **style)
            figures.band(panels[1][column], RATES, [[run.logit for run in runs] for runs in by_rate], index, **style)
        panels[0][column].set(title=optimizer, xscale="log", ylabel="Final loss")
        panels[1][column].set(xlabel="Peak learning rate", yscale="log", ylabel="Largest logit, before any cap")
    panels[0][0].legend()
    figures.save("remedies")
    lab.print_table(["Optimiser", "Remedy", *(f"Loss at {rate}" for rate in RATES), "Sensitivity"], rows)


if __name__ == "__main__":
    main()
