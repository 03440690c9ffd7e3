"""Sets the accuracy of variants of the architecture against the first of them."""

import lab


def report(runs: dict[str, list[lab.Run]]) -> None:
    """A seed fixes the held-out images and the order of the data, so differences are taken seed by seed."""
    baseline, rows = next(iter(runs.values())), []
    for name, own in runs.items():
        gains = [100 * (run.accuracy - first.accuracy) for run, first in zip(own, baseline, strict=True)]
        change = lab.spread(gains) if own is not baseline else ""
        rows.append([name, own[0].options["lr"], lab.spread(100 * run.accuracy for run in own), change])
    lab.print_table(["Model", "Rate", "Accuracy, %", "Difference, points"], rows)
