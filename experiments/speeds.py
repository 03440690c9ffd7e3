"""How much faster is the parallel block, and what do the biases cost? Nothing else should be running."""

import math
import subprocess
from statistics import median, stdev

import lab

# Short steps, so that neighbours in time meet the same noise. The average pool leaves most work in the blocks.
MODEL = "arch=tiny,depth=4,pool=avg,classes=10,batch=2"
VARIANTS = {
    "The same again, as a control": "",
    "Sequential block": "block=sequential",
    "QKV and norm biases": "qkv-bias=on,norm-bias=on",
    "No MLP biases": "mlp-bias=off",
}
# Where a process's memory happens to lie is worth a little too, so each round is a new process.
ROUNDS, TURNS = 12, 12


def time_round(shift: int) -> dict[str, float]:
    """Each variant's median speed over the plain model's. The order moves on by `shift`."""
    names = ["", *VARIANTS]
    names = names[shift % len(names) :] + names[: shift % len(names)]
    command = [str(lab.BUILD / "step_times"), str(TURNS), *(f"{MODEL},{VARIANTS.get(name, '')}" for name in names)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    turns = [dict(zip(names, map(float, line.split()), strict=True)) for line in lines]
    return {name: median(turn[""] / turn[name] for turn in turns) for name in VARIANTS}


def main() -> None:
    rounds = [time_round(shift) for shift in range(ROUNDS)]
    rows = []
    for name in VARIANTS:
        changes = [100 * (ratios[name] - 1) for ratios in rounds]
        rows.append([name, lab.spread(changes, 1), f"{stdev(changes) / math.sqrt(ROUNDS):.1f}"])
    lab.print_table(["Variant", "Change in speed, %", "Standard error"], rows)


if __name__ == "__main__":
    main()
