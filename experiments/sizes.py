"""From what rate is QK norm necessary, at three widths?"""

from statistics import mean

import figures
import lab

WIDTHS = {24 * heads: {"width": 24 * heads, "heads": heads, "mlp-width": 96 * heads} for heads in (1, 2, 4)}
NORMS = {"without QK norm": {"qk-norm": "off"}, "with QK norm": {"qk-norm": "on"}}
RATES = [3e-3, 1e-2, 3e-2, 0.1]
HARM = 0.05  # QK norm is necessary from the rate past which leaving it out always costs more loss than this


def main() -> None:
    grid = lab.train_grid(lab.STRESS, WIDTHS, NORMS, lab.rates(RATES))
    lab.save_results("sizes", ["width", "norm", "lr"], grid)

    panels, rows = figures.panels(1, 3, sharey=True), []
    for panel, width in zip(panels, WIDTHS, strict=True):
        plain, normed = ([[run.loss for run in grid[width, norm, rate]] for rate in RATES] for norm in NORMS)
        for index, (norm, losses) in enumerate(zip(NORMS, (plain, normed), strict=True)):
            figures.band(panel, RATES, losses, index, label=norm, marker="o")
        panel.set(title=f"Width {width}", xscale="log", xlabel="Peak learning rate")
        gaps = [[a - b for a, b in zip(*pair, strict=True)] for pair in zip(plain, normed, strict=True)]
        needed = [rate for index, rate in enumerate(RATES) if all(mean(gap) > HARM for gap in gaps[index:])]
        rows.append([width, *map(lab.spread, gaps), needed[0] if needed else "none of these"])
    panels[0].set_ylabel("Final loss")
    panels[0].legend()
    figures.save("sizes")
    lab.print_table(["Width", *(f"Extra loss at {rate}" for rate in RATES), "Necessary from"], rows)


if __name__ == "__main__":
    main()
