"""Races vit22 against its peers, and prints Markdown tables with each target and whether it was met."""

import argparse
import importlib
import sys
import time
from pathlib import Path

from models import PRESETS, PUBLIC
from setting import Setting, vit22

SECTIONS = [
    *("matmul", "training", "memory", "folder", "inference", "long", "video"),
    *("startup", "threads", "mesh", "accuracy", "monitor", "probe", "scale", "refusals"),
]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"by default all: {', '.join(SECTIONS)}")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--models", nargs="+", choices=[*PRESETS, *PUBLIC], default=[*PRESETS, *PUBLIC])
    parser.add_argument("--rounds", type=positive, help="by default, more for shorter work")
    parser.add_argument("--threads", type=positive, help="for all; by default, as many as vit22 would use")
    parser.add_argument("--probe-images", type=positive, default=1000, help="to fit on, and as many to score on")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section '{unknown[0]}'; choose from {', '.join(SECTIONS)}")
    if arguments.probe_images < 50:
        parser.error("--probe-images must be at least 50")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    system = vit22(build, "info")
    threads = arguments.threads or system["threads"]
    setting = Setting(build, threads, arguments.models, arguments.rounds, arguments.probe_images)
    print(f"{system['cpu']}, {threads} threads. vit22 {system['version']} ({system['isa']}, {system['compiler']}).")
    print("Figures are medians over the rounds, with the lowest and highest. Ratios are taken within each round.")
    failed = []
    for name in arguments.sections or SECTIONS:
        print(f"\n## {name.capitalize()}", flush=True)
        start = time.monotonic()
        try:
            importlib.import_module(f"sections.{name}").run(setting)
        except RuntimeError as error:
            print(f"\nThis section failed: {error}", flush=True)
            failed.append(name)
        print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
