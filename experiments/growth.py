"""Do attention logits grow and entropy collapse without QK norm, and not with it?"""

import figures
import lab

NORMS = {"without QK norm": {"qk-norm": "off"}, "with QK norm": {"qk-norm": "on"}}
TITLES = ["Largest attention logit", "Lowest entropy of a layer (nats)", "Training loss"]


def curves(run: lab.Run) -> dict[int, tuple[float, float, float]]:
    """By step. A warning adds a line to the log, at a step that differs from seed to seed, so those are left out."""
    points = zip(run.log, run.curve("attn_logit_max", max), run.curve("attn_entropy", min), strict=True)
    return {line["step"]: (logit, entropy, line["loss"]) for line, logit, entropy in points if line["step"] % 10 == 0}


def main() -> None:
    grid = lab.train_grid(lab.STRESS, NORMS, lab.rates([1e-3, 0.1]))
    lab.save_results("growth", ["norm", "lr"], grid)
    rows = [
        [
            rate,
            norm,
            lab.spread(run.loss for run in runs),
            "; ".join(f"{run.logit:,.0f}" for run in runs),
            "; ".join(f"{run.entropy:.2g}" for run in runs),
        ]
        for (norm, rate), runs in grid.items()
    ]
    lab.print_table(["Rate", "Model", "Loss", "Logit, by seed", "Entropy, by seed"], rows)

    panels = figures.panels(1, 3)
    for index, norm in enumerate(NORMS):
        seeds = [curves(run) for run in grid[norm, 0.1]]
        steps = sorted(set.intersection(*map(set, seeds)))
        for column, panel in enumerate(panels):
            figures.band(panel, steps, [[seed[step][column] for seed in seeds] for step in steps], index, label=norm)
            panel.set(title=TITLES[column], xlabel="Step")
    panels[0].set_yscale("log")
    panels[2].set_yscale("log")
    panels[2].legend()
    figures.save("growth")


if __name__ == "__main__":
    main()
