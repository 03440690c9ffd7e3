"""What do the QKV and norm biases give in accuracy, and what do the MLP's?"""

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
    contrast.report({name: runs for (name,), runs in grid.items()})


if __name__ == "__main__":
    main()
