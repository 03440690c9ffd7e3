"""OpenBLAS's sgemm, from the build that SciPy ships."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy_openblas32

from peers.products import Matrix, is_transposed, make_product, stride

ROW_MAJOR, AS_IT_IS, TRANSPOSED = 101, 111, 112

if "avx512bw" in Path("/proc/cpuinfo").read_text():  # on a CPU that it does not know, it would fall back to AVX2
    os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
blas = ctypes.CDLL(str(Path(scipy_openblas32.get_lib_dir(), scipy_openblas32.get_library(fullname=True))))
blas.scipy_openblas_get_corename.restype = ctypes.c_char_p
KERNELS = blas.scipy_openblas_get_corename().decode()
VERSION = f"OpenBLAS {'.'.join(scipy_openblas32.__version__.split('.')[:3])} ({KERNELS} kernels)"


def operand(matrix: Matrix) -> list[object]:
    return [matrix.ctypes.data_as(ctypes.c_void_p), stride(matrix)]


def prepare(threads: int, form: str, *shape: str) -> Callable[[], None]:
    blas.scipy_openblas_set_num_threads(threads)
    p = make_product(form, *shape)
    if form == "packed":  # it cannot keep a packed weight, but it can have it already transposed
        p.b = np.ascontiguousarray(p.b)
    layouts = [TRANSPOSED if is_transposed(matrix) else AS_IT_IS for matrix in (p.a, p.b)]
    one, zero = ctypes.c_float(1), ctypes.c_float(0)
    arguments = [ROW_MAJOR, *layouts, *p.c.shape, len(p.b), one, *operand(p.a), *operand(p.b), zero, *operand(p.c)]

    def multiply() -> None:
        blas.scipy_cblas_sgemm(*arguments)

    return p.checked(multiply)
