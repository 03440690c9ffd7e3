"""Usage: worker.py MODULE THREADS

Serves turns, as turns.py describes, for a module of peers/. Its `prepare(threads, *words)` returns the call to time.
Before a call is first timed it runs once, and that reply also has its `output` and the module's `VERSION`.
"""

import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def seconds_per_call(call: Callable[[], object], length: float) -> float:
    start, calls = time.perf_counter(), 0
    while True:
        call()
        calls += 1
        if (seconds := time.perf_counter() - start) >= length:
            return seconds / calls


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints is no reply
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # without it, OpenVINO and NNCF send nothing
    peer, threads = importlib.import_module(f"peers.{sys.argv[1]}"), int(sys.argv[2])
    calls: dict[tuple[str, ...], Callable[[], object]] = {}
    for line in sys.stdin:
        length, *words = line.rstrip("\n").split("\t")
        reply: dict[str, Any] = {}
        if (key := tuple(words)) not in calls:
            calls[key] = peer.prepare(threads, *words)
            reply = {"version": peer.VERSION, "output": np.asarray(calls[key]()).tolist()}
        reply["seconds"] = seconds_per_call(calls[key], float(length))
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
