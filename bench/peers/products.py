"""A linear layer's products, for the libraries that multiply matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]


@dataclass
class Product:
    """c = a · b. Each of a and b is row-major, or the transpose of a row-major matrix."""

    a: Matrix
    b: Matrix
    c: Matrix

    def checked(self, multiply: Callable[[], None]) -> Callable[[], None]:
        multiply()
        if not np.allclose(self.c[-3:], np.einsum("ik,kj->ij", self.a[-3:], self.b), atol=1e-3):
            raise SystemExit("a peer's product is wrong")
        return multiply


def is_transposed(matrix: Matrix) -> bool:
    return not matrix.flags.c_contiguous


def stride(matrix: Matrix) -> int:
    return max(matrix.strides) // matrix.itemsize


def random_matrix(rows: int, columns: int) -> Matrix:
    """It starts on a cache line, as vit22's do."""
    values = np.random.default_rng(0).random(rows * columns + 16, np.float32) - np.float32(0.5)
    return values[-values.ctypes.data % 64 // 4 :][: rows * columns].reshape(rows, columns)


def make_product(form: str, rows: str, outputs: str, inputs: str) -> Product:
    """The form "packed" is "forward" with a weight that may be laid out beforehand."""
    x, y = random_matrix(int(rows), int(inputs)), random_matrix(int(rows), int(outputs))
    weight = random_matrix(int(outputs), int(inputs))
    return {
        "packed": Product(x, weight.T, y),
        "forward": Product(x, weight.T, y),
        "input gradient": Product(y, weight, x),
        "weight gradient": Product(y.T, x, weight),
    }[form]
