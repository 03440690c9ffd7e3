"""Markdown for the results."""

from collections.abc import Iterable, Sequence
from statistics import median


def figure(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def spread(values: Iterable[float]) -> str:
    values = list(values)
    extremes = f" ({figure(min(values))} to {figure(max(values))})" if len(values) > 1 else ""
    return figure(median(values)) + extremes


def megabytes(size: float) -> str:
    return f"{size / 1e6:.0f}"


def ratios(above: list[float], below: list[float]) -> list[float]:
    """Round by round, for as long as both took part."""
    return [a / b for a, b in zip(above, below, strict=False)]


def verdict(target: str, met: bool) -> str:
    return f"{target}: {'met' if met else '**missed**'}"


def against(values: list[float], least: float) -> list[str]:
    """Two cells: ratios, and whether their median reaches the target."""
    return [spread(values), verdict(f"{least:g}", median(values) >= least)]


def print_table(headings: str, rows: Sequence[Sequence[object]], note: str = "") -> None:
    """`headings` has a bar between each two."""
    if not rows:
        print("\nNone of its models was chosen.")
        return
    titles = [title.strip() for title in headings.split("|")]
    print()
    for cells in [titles, ["---"] * len(titles), *rows]:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if note:
        print(f"\n{note}", flush=True)
