"""What do the QKV and norm biases cost, and what do the MLP's biases give?"""

import contrast
import lab

BIASES: dict[str, lab.Options] = {
    "MLP biases only": {},
    "QKV and norm biases too": {"qkv-bias": "on", "norm-bias": "on"},
    "no MLP biases": {"mlp-bias": "off"},
}


def main() -> None:
    grid = lab.train_grid(lab.ORDINARY, BIASES)
    lab.save_results("biases", ["biases"], grid)
    contrast.report(BIASES, {name: runs for (name,), runs in grid.items()})


if __name__ == "__main__":
    main()
