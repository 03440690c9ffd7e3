"""DINOv2-S at 1,370 tokens against the peers, and how vit22's memory grows with the tokens."""

from itertools import pairwise

from models import checkpoint
from setting import Setting
from tables import against, print_table, verdict

from sections.inference import HEADINGS, Work, compare, our_worker, peer_workers
from sections.memory import peak_bytes

MODEL, SIZE = "dinov2-s", 518
SIZES = (SIZE, 728, 1036)  # each about doubles the tokens
LINEAR = 1.2  # the most that the bytes for each added token may rise; a token-by-token matrix would double them


def print_memory(setting: Setting) -> None:
    tokens = [setting.vit22("info", model=checkpoint(MODEL), image_size=size)["tokens"] for size in SIZES]
    peaks = [peak_bytes(our_worker(setting, Work(MODEL, size, 1), "fp32")) for size in SIZES]
    slopes = [(b - a) / (m - n) for (n, a), (m, b) in pairwise(zip(tokens, peaks, strict=True))]
    added = ["", *(f"{slope / 1e3:.1f}" for slope in slopes)]
    rows = list(zip(SIZES, tokens, (f"{peak / 1e6:.1f}" for peak in peaks), added, strict=True))
    note = f"Target {verdict('linear in the tokens', slopes[1] <= LINEAR * slopes[0])}."
    print_table("Pixels | Tokens | vit22's peak MB | kB for each added token", rows, note)


def run(setting: Setting) -> None:
    if MODEL not in setting.models:
        print_table(HEADINGS, [])
        return
    with peer_workers(setting) as workers:
        result = compare(setting, workers, Work(MODEL, SIZE, 1), ["fp32"], 7)
    print_table(HEADINGS, result.rows, result.versions())
    best = result.best("fp32")
    print_table(
        "Pixels | Against | Ratio | Target", [[SIZE, best.name, *against(result.ours["fp32"].lead_over(best), 1)]]
    )
    print_memory(setting)
