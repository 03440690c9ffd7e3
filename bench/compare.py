"""Times whole training steps in vit22 and in PyTorch, turn about, and prints a Markdown table."""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from statistics import median
from typing import Any

import timm_reference

# The batch, and the timed steps of a round: a few seconds' work on two cores.
WORK = {"micro": (128, 20), "tiny": (16, 2), "small": (16, 1), "base": (8, 1)}
HEADINGS = ["Model", "Batch", "vit22 images/s", "PyTorch images/s", "Ratio", "vit22 MFU", "PyTorch MFU", "Peak GFLOP/s"]


@dataclass
class Round:
    ours: float  # images a second
    theirs: float
    flops_per_image: float
    peak: float  # FLOP/s


def vit22(program: str, command: str, **options: object) -> dict[str, Any]:
    flags = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    done = subprocess.run([program, command, *flags, "--json"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr.strip() or f"{program} {command} ended with status {done.returncode}")
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def race(program: str, arch: str, threads: int, round_count: int) -> list[Round]:
    batch, steps = WORK[arch]
    info = vit22(program, "info", arch=arch)
    trainer = timm_reference.Trainer(info, batch, threads)
    trainer.step()  # the first also allocates the optimiser's state
    rounds = []
    for number in range(1, round_count + 1):
        ours = vit22(program, "bench", arch=arch, batch=batch, threads=threads, steps=steps)
        theirs = trainer.images_per_s(steps)
        rounds.append(Round(ours["images_per_s"], theirs, info["training_flops"], ours["peak_flops_per_s"]))
        print(f"{arch}, round {number}: vit22 {ours['images_per_s']:.1f}, PyTorch {theirs:.1f}", file=sys.stderr)
    return rounds


def with_spread(values: list[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def summarise(arch: str, rounds: list[Round]) -> list[str]:
    digits = 0 if rounds[0].ours >= 100 else 2
    return [
        f"`{arch}`",
        str(WORK[arch][0]),
        with_spread([r.ours for r in rounds], digits),
        with_spread([r.theirs for r in rounds], digits),
        with_spread([r.ours / r.theirs for r in rounds], 2),
        f"{median(r.ours * r.flops_per_image / r.peak for r in rounds):.1%}",
        f"{median(r.theirs * r.flops_per_image / r.peak for r in rounds):.1%}",
        with_spread([r.peak / 1e9 for r in rounds], 0),
    ]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/vit22")
    parser.add_argument("--arch", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, help="for both; by default, as many as vit22 would use")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or (arguments.threads is not None and arguments.threads < 1):
        parser.error("--rounds and --threads must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    system = vit22(arguments.program, "info")
    threads = arguments.threads or system["threads"]
    rows = [summarise(arch, race(arguments.program, arch, threads, arguments.rounds)) for arch in arguments.arch]
    print(
        f"{system['cpu']}, {threads} threads. vit22 {system['version']} ({system['isa']}), {timm_reference.VERSIONS}."
    )
    print(f"Medians of {arguments.rounds} rounds, with the lowest and highest.\n")
    for cells in [HEADINGS, ["---"] * len(HEADINGS), *rows]:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
