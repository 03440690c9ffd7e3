"""What the command line chose, and running the program that is measured."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Setting:
    build: Path
    threads: int
    models: list[str]
    given_rounds: int | None
    probe_images: int

    def rounds(self, usual: int) -> int:
        return self.given_rounds or usual

    def chosen(self, models: Iterable[str]) -> list[str]:
        return [model for model in models if model in self.models]

    def vit22(self, *words: object, **options: object) -> dict[str, Any]:
        return vit22(self.build, *words, threads=self.threads, **options)


def assignments(options: dict[str, object]) -> list[str]:
    return [f"{name.replace('_', '-')}={value}" for name, value in options.items()]


def vit22_lines(build: Path, *words: object, **options: object) -> list[dict[str, Any]]:
    flags = [f"--{assignment}" for assignment in assignments(options)]
    command = [str(build / "vit22"), *map(str, words), *flags, "--json", "--quiet"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip() or f"vit22 {words[0]} ended with status {done.returncode}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def vit22(build: Path, *words: object, **options: object) -> dict[str, Any]:
    return vit22_lines(build, *words, **options)[0]
