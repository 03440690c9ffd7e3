"""The experiments' figures, as SVG files that come out the same for the same numbers."""

from collections.abc import Sequence
from statistics import mean
from typing import Any

import matplotlib.pyplot as plt
from lab import ROOT

COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00"]  # Okabe and Ito's, for colour-blind readers

plt.switch_backend("svg")
plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "vit22", "font.size": 10, "axes.grid": True})
plt.rcParams.update({"grid.alpha": 0.25, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False})


def panels(rows: int, columns: int, **sharing: Any) -> Any:
    return plt.subplots(rows, columns, figsize=(10.5, 3.2 * rows), layout="constrained", **sharing)[1]


def band(panel: Any, x: Sequence[float], by_seed: Sequence[Sequence[float]], index: int, **style: Any) -> None:
    """The mean over seeds, shaded from the lowest to the highest. `by_seed` has the seeds' values for each x."""
    panel.plot(x, [mean(values) for values in by_seed], color=COLOURS[index], **style)
    lowest, highest = [min(values) for values in by_seed], [max(values) for values in by_seed]
    panel.fill_between(x, lowest, highest, color=COLOURS[index], alpha=0.18, linewidth=0)


def save(name: str) -> None:
    path = ROOT / "docs/figures" / f"{name}.svg"
    path.parent.mkdir(exist_ok=True)
    plt.savefig(path, metadata={"Date": None, "Creator": None})
