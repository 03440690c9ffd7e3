"""Fitting a linear probe, against scikit-learn."""

import subprocess
import sys
from pathlib import Path

from setting import Setting, assignments
from turns import peer_environment


def run(setting: Setting) -> None:
    print(flush=True)
    options = {"driver": setting.build / "probe_driver", "threads": setting.threads, "rounds": setting.rounds(2)}
    flags = [f"--{assignment}" for assignment in assignments(options)]
    command = [sys.executable, str(Path(__file__).parents[1] / "probe.py"), *flags]
    if (
        subprocess.run(command, env=peer_environment(setting.threads, tuned_allocator=False), check=False).returncode
        != 0
    ):
        raise RuntimeError("probe.py failed")
