"""Peak memory in training, against PyTorch at the same batch."""

import json

from models import PRESETS, TITLES
from setting import Setting
from tables import megabytes, print_table, verdict
from turns import Worker, peer_worker, step_worker

from sections.training import WAYS

TARGET = 0.75


def peak_bytes(worker: Worker, *words: object) -> int:
    """Over the first steps, by when the optimiser has its state."""
    with worker:
        worker.turn(0, words)
        return worker.peak_bytes()


def run(setting: Setting) -> None:
    rows = []
    for preset in setting.chosen(["base"]):
        info, batch = json.dumps(setting.vit22("info", arch=preset)), PRESETS[preset]
        theirs = [peak_bytes(peer_worker(setting, "torch_training"), way, info, batch) for way in WAYS]
        usual = setting.vit22("info", arch=preset, batch=batch)["micro_batch"]
        for micro_batch in dict.fromkeys([usual, batch]):
            ours = peak_bytes(step_worker(setting, arch=preset, batch=batch, micro_batch=micro_batch))
            share = ours / min(theirs)
            target = verdict(f"at most {TARGET:.0%}", share <= TARGET)
            rows.append([TITLES[preset], batch, micro_batch, *map(megabytes, [ours, *theirs]), f"{share:.1%}", target])
    headings = (
        "Model | Batch | vit22's micro-batch | vit22 MB | PyTorch eager | Compiled | Share of the smaller | Target"
    )
    print_table(headings, rows, "PyTorch takes the whole batch at once.")
