"""Two ranks of one thread against one process of two, and each rank's memory against what `info` says."""

import json
import os
import subprocess
import sys
from typing import Any

from setting import Setting, assignments, vit22
from tables import against, megabytes, print_table, ratios, spread, verdict

PRESET, BATCH = "base", 16
SPEED, STATE, ERROR = 0.9, 0.3, 0.1
LOCAL = ["--oversubscribe", "--mca", "btl", "self,vader"]  # shared memory alone


def bench(setting: Setting, mesh: str, **options: object) -> dict[str, Any]:
    data, model = map(int, mesh.split("x"))
    if data * model == 1:
        return vit22(setting.build, "bench", arch=PRESET, threads=2, **options)
    flags = [f"--{word}" for word in assignments({"arch": PRESET, "mesh": mesh, "threads": 1, **options})]
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    command = ["mpirun", *as_root, *LOCAL, "-n", str(data * model), str(setting.build / "vit22"), "bench", *flags]
    done = subprocess.run([*command, "--json", "--quiet"], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())
    return dict(json.loads(done.stdout))


def speed_rows(setting: Setting) -> list[list[object]]:
    """Each turn is a new job, which warms up with a step and then times one."""
    speeds: dict[str, list[float]] = {"1x1": [], "2x1": [], "1x2": []}
    meshes, rounds = list(speeds), setting.rounds(5)
    print(f"mesh: {rounds} rounds", file=sys.stderr)
    for number in range(rounds):
        for mesh in meshes[number % 3 :] + meshes[: number % 3]:
            speeds[mesh].append(bench(setting, mesh, batch=BATCH, steps=1)["images_per_s"])
    alone = speeds.pop("1x1")
    rows: list[list[object]] = [["One process, two threads", spread(alone), "", ""]]
    return rows + [[mesh, spread(rates), *against(ratios(rates, alone), SPEED)] for mesh, rates in speeds.items()]


def memory_row(setting: Setting, mesh: str) -> list[object]:
    whole = vit22(setting.build, "info", arch=PRESET)["state_bytes"]
    told = vit22(setting.build, "info", arch=PRESET, mesh=mesh, batch=8, threads=1)
    measured = bench(setting, mesh, batch=8, steps=1)["peak_bytes"]
    share, error = told["state_bytes"] / whole, told["training_bytes"] / measured - 1
    return [
        *(mesh, f"{share:.1%}", verdict(f"at most {STATE:.0%}", share <= STATE)),
        *(megabytes(told["training_bytes"]), megabytes(measured), f"{error:+.1%}"),
        verdict(f"within {ERROR:.0%}", abs(error) <= ERROR),
    ]


def run(setting: Setting) -> None:
    if not setting.chosen([PRESET]):
        return
    print_table("Mesh | Images/s | Ratio | Target", speed_rows(setting))
    rows = [memory_row(setting, mesh) for mesh in ("4x1", "2x2", "1x4")]
    print_table("Mesh | A rank's share of the state | Target | Predicted MB | Peak MB | Error | Target", rows)
