"""Contestants that stay warm in processes of their own, and take turns at the cores.

A worker reads a line of seconds and words, with tabs between. It repeats the work that the words name for that long,
and at least once. Then it writes a line of JSON with the mean `seconds` of a call. Between turns it is stopped, so that
its threads cannot spin during another's turn.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from ctypes.util import find_library
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from models import CACHE
from setting import Setting, assignments
from tables import ratios

SHORT_CALL = 0.2  # seconds; if any contestant's call is so short, every turn starts with an untimed one
HEATS, HOPELESS = 3, 1.4  # a peer retires if another of its group was this much faster in each of the first rounds


class Worker:
    def __init__(self, command: Sequence[object], environment: dict[str, str] | None = None) -> None:
        self.command = [str(word) for word in command]
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            preexec_fn=os.setpgrp,
        )
        self.signal(signal.SIGSTOP)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.signal(signal.SIGKILL)
        self.process.communicate()

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def turn(self, seconds: float, words: Sequence[object] = ()) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        self.signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), "\t".join(map(str, [seconds, *words])).encode() + b"\n")
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"{' '.join(self.command)} ended with status {self.process.wait()}")
        self.signal(signal.SIGSTOP)
        return dict(json.loads(line))

    def peak_bytes(self) -> int:
        """The most memory that the process has had resident."""
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])


def step_worker(setting: Setting, **options: object) -> Worker:
    """`vit22 bench` with these options."""
    return Worker([setting.build / "step_worker", *assignments({"threads": setting.threads, **options})])


def matmul_worker(setting: Setting) -> Worker:
    return Worker([setting.build / "matmul_worker", setting.threads])


def peer_environment(threads: int, tuned_allocator: bool) -> dict[str, str]:
    environment = os.environ | {
        "OMP_NUM_THREADS": str(threads),
        "OPENBLAS_NUM_THREADS": str(threads),
        "TORCHINDUCTOR_CACHE_DIR": str(CACHE / "inductor"),
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # left to itself, it picks its best kernels
        environment.pop(name, None)
    if tuned_allocator and (tcmalloc := find_library("tcmalloc_minimal")):  # as PyTorch's own launcher does
        environment["LD_PRELOAD"] = tcmalloc
    return environment


def peer_worker(setting: Setting, module: str, tuned_allocator: bool = False) -> Worker:
    command = [sys.executable, Path(__file__).with_name("worker.py"), module, setting.threads]
    return Worker(command, peer_environment(setting.threads, tuned_allocator))


@dataclass
class Contestant:
    name: str
    worker: Worker
    words: Sequence[object] = ()
    group: str = ""  # of peers, among which only the fastest counts
    seconds: list[float] = field(default_factory=list)  # of a call, in each round
    facts: dict[str, Any] = field(default_factory=dict)  # its first reply

    def warm_up(self) -> None:
        self.facts = self.worker.turn(0, self.words)

    def take_turn(self, seconds: float, refill_caches: bool) -> None:
        if refill_caches:
            self.worker.turn(0, self.words)
        self.seconds.append(self.worker.turn(seconds, self.words)["seconds"])

    def rates(self, amount: float) -> list[float]:
        """For a call that does `amount` of something."""
        return [amount / seconds for seconds in self.seconds]

    def lead_over(self, other: "Contestant") -> list[float]:
        return ratios(other.seconds, self.seconds)


class Peak(Contestant):
    """A register-only multiply-add loop, where a call is one FLOP."""

    def __init__(self, worker: Worker) -> None:
        super().__init__("peak", worker, ["peak"])

    def warm_up(self) -> None:
        pass

    def take_turn(self, seconds: float, refill_caches: bool) -> None:
        self.seconds.append(self.worker.turn(min(seconds, 0.1), self.words)["seconds"])

    def share(self, contestant: Contestant, flops: float) -> float:
        return flops * median(contestant.lead_over(self))


def is_hopeless(peer: Contestant, everyone: Sequence[Contestant]) -> bool:
    rivals = [other for other in everyone if peer.group and other.group == peer.group]
    return any(min(rival.lead_over(peer)) > HOPELESS for rival in rivals)


def race(title: str, contestants: Sequence[Contestant], rounds: int, seconds: float) -> None:
    """Gives each a turn of about `seconds` in each round, in an order that rotates."""
    print(f"{title}: {rounds} rounds", file=sys.stderr)
    running = list(contestants)
    for contestant in running:
        contestant.warm_up()
    is_brief = any(contestant.facts.get("seconds", SHORT_CALL) < SHORT_CALL for contestant in running)
    for number in range(rounds):
        if number == HEATS:
            running = [contestant for contestant in running if not is_hopeless(contestant, contestants)]
        first = number % len(running)
        for contestant in running[first:] + running[:first]:
            contestant.take_turn(seconds, is_brief)


def fastest(peers: Sequence[Contestant], ours: Contestant) -> Contestant:
    """The one that we lead by least, even if it retired."""
    return min(peers, key=lambda peer: median(ours.lead_over(peer)))
