"""Sets variants of the architecture against the first of them, in accuracy and in speed."""

import lab

# Short turns, many times over, since a shared machine's speed drifts.
TIMED: lab.Options = {"arch": "tiny", "depth": 2, "batch": 8, "steps": 1, "threads": 1}
ROUNDS = 12


def speed_ratios(variants: dict[str, lab.Options]) -> dict[str, list[float]]:
    """Each variant's training speed over the first's, by round. Nothing else should be running."""
    ratios: dict[str, list[float]] = {name: [] for name in variants}
    for turn in range(ROUNDS):
        order = list(variants)[:: -1 if turn % 2 else 1]
        speeds = {name: (lab.vit22("bench", options=TIMED | variants[name]) or {})["images_per_s"] for name in order}
        for name, own in ratios.items():
            own.append(speeds[name] / speeds[next(iter(variants))])
    return ratios


def report(variants: dict[str, lab.Options], runs: dict[str, list[lab.Run]]) -> None:
    """A seed fixes the held-out images and the order of the data, so differences are taken seed by seed."""
    ratios, baseline, rows = speed_ratios(variants), next(iter(runs.values())), []
    for name, own in runs.items():
        gains = [100 * (run.accuracy - first.accuracy) for run, first in zip(own, baseline, strict=True)]
        changes = [lab.spread(gains), lab.spread(ratios[name], 3)] if own is not baseline else ["", ""]
        rows.append([name, own[0].options["lr"], lab.spread(100 * run.accuracy for run in own), *changes])
    lab.print_table(["Model", "Rate", "Accuracy, %", "Difference, points", "Relative speed"], rows)
