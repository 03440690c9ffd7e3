"""What the attention monitor adds to a training step."""

import subprocess

from setting import Setting


def run(setting: Setting) -> None:
    print(flush=True)
    if subprocess.run([setting.build / "monitor_cost"], check=False).returncode != 0:
        raise RuntimeError("monitor_cost failed")
