"""Is the parallel block as accurate as the sequential one, when each has its best of the same rates?"""

from statistics import mean

import contrast
import lab

BLOCKS: dict[str, lab.Options] = {"parallel": {}, "sequential": {"block": "sequential"}}
RATES = [1e-3, 3e-3, 1e-2]


def main() -> None:
    grid = lab.train_grid(lab.ORDINARY, BLOCKS, lab.rates(RATES))
    lab.save_results("blocks", ["block", "lr"], grid)
    by_rate = {block: [grid[block, rate] for rate in RATES] for block in BLOCKS}
    lab.print_table(
        ["Block", *(f"Accuracy at {rate}, %" for rate in RATES)],
        [[block, *(lab.spread(100 * run.accuracy for run in runs) for runs in by_rate[block])] for block in BLOCKS],
    )
    best = {block: max(by_rate[block], key=lambda runs: mean(run.accuracy for run in runs)) for block in BLOCKS}
    contrast.report(best)


if __name__ == "__main__":
    main()
