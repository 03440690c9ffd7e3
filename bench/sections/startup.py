"""From the start of a process to its first answer, against transformers, with the files in the page cache."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from models import TITLES, checkpoint
from photos import originals
from setting import Setting
from tables import against, megabytes, print_table, ratios, spread, verdict
from turns import peer_environment

SOONER, MEMORY = 10, 1.25


@dataclass
class Start:
    answer: str
    seconds: float
    peak_bytes: int


def start(setting: Setting, command: Sequence[object]) -> Start:
    words, environment = [str(word) for word in command], peer_environment(setting.threads, tuned_allocator=False)
    began = time.perf_counter()
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stdout
        answer = process.stdout.readline()
        seconds = time.perf_counter() - began
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{' '.join(words)} failed")
    return Start(answer.strip(), seconds, 1024 * usage.ru_maxrss)


def run(setting: Setting) -> None:
    times, sizes = [], []
    for model in setting.chosen(["vit-b"]):
        folder, photo = checkpoint(model), next(path for path in originals() if path.name == "china.jpg")
        commands = [
            [setting.build / "vit22", "predict", "-q", "-m", folder, "--top", 1, "--threads", setting.threads, photo],
            [sys.executable, Path(__file__).parents[1] / "peers/first_answer.py", folder, photo],
        ]
        _warm_up, *rounds = ([start(setting, command) for command in commands] for _ in range(1 + setting.rounds(3)))
        ours, theirs = zip(*rounds, strict=True)
        if not theirs[0].answer or theirs[0].answer not in ours[0].answer:
            raise RuntimeError(f"vit22 said '{ours[0].answer}' and transformers said '{theirs[0].answer}'")

        own, other = ([one.seconds for one in starts] for starts in (ours, theirs))
        times.append([TITLES[model], spread(own), spread(other), *against(ratios(other, own), SOONER)])
        weights = (folder / "model.safetensors").stat().st_size
        peaks = [max(one.peak_bytes for one in starts) for starts in (ours, theirs)]
        target = verdict(f"under {MEMORY}", peaks[0] < MEMORY * weights)
        sizes.append([TITLES[model], *map(megabytes, [weights, *peaks]), f"{peaks[0] / weights:.2f}", target])
    print_table("Model | vit22 seconds | transformers | Ratio | Target", times)
    if sizes:
        print_table("Model | Weights MB | vit22's peak | transformers' | vit22's over the weights | Target", sizes)
