"""Fitting a linear probe, against scikit-learn."""

import subprocess
import sys
from pathlib import Path

from setting import Setting, assignments


def run(setting: Setting) -> None:
    print(flush=True)
    options = {"driver": setting.build / "probe_driver", "threads": setting.threads, "rounds": setting.rounds(2)}
    flags = [f"--{assignment}" for assignment in assignments(options)]
    if subprocess.run([sys.executable, Path(__file__).parents[1] / "probe.py", *flags], check=False).returncode != 0:
        raise RuntimeError("probe.py failed")
