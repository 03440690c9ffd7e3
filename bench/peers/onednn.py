"""oneDNN 3's two ways to multiply: the matmul primitive, which can keep a weight in its own layout, and sgemm."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_char, c_float, c_int, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path

from peers.products import Matrix, Product, is_transposed, make_product, stride

# From dnnl_types.h.
CPU, IN_ORDER, F32, ANY_LAYOUT, QUERY_WEIGHTS = 1, 1, 3, 1, 131
SOURCE, DESTINATION, WEIGHTS = 1, 17, 33
ALLOCATE = c_void_p(-1)

NAME = "libdnnl.so.3"
BESIDE_PYTORCH = Path(sys.base_prefix, "lib", NAME)  # conda-forge's PyTorch brings it
dnnl = ctypes.CDLL(str(BESIDE_PYTORCH) if BESIDE_PYTORCH.exists() else NAME)
dnnl.dnnl_primitive_desc_query_md.restype = c_void_p
dnnl.dnnl_version.restype = ctypes.POINTER(c_int)
VERSION = f"oneDNN {'.'.join(map(str, dnnl.dnnl_version()[:3]))}"


class Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


def call(function: str, *arguments: object) -> None:
    if status := getattr(dnnl, f"dnnl_{function}")(*arguments):
        raise SystemExit(f"dnnl_{function} failed with status {status}")


def create(function: str, *arguments: object) -> c_void_p:
    handle = c_void_p()
    call(function, ctypes.byref(handle), *arguments)
    return handle


ENGINE = create("engine_create", CPU, c_size_t(0))
STREAM = create("stream_create", ENGINE, c_uint(IN_ORDER))


def dimensions(*sizes: int) -> object:
    return (c_int64 * 12)(*sizes)


def layout_of(matrix: Matrix) -> c_void_p:
    strides = [size // matrix.itemsize for size in matrix.strides]
    return create("memory_desc_create_with_strides", 2, dimensions(*matrix.shape), F32, dimensions(*strides))


def memory_of(matrix: Matrix) -> c_void_p:
    return create("memory_create", layout_of(matrix), ENGINE, matrix.ctypes.data_as(c_void_p))


def runner(description: c_void_p, memories: dict[int, c_void_p], keeps_alive: Product) -> Callable[[], None]:
    primitive = create("primitive_create", description)
    arguments = (Argument * len(memories))(*(Argument(*pair) for pair in memories.items()))

    def run(_: Product = keeps_alive) -> None:
        call("primitive_execute", primitive, STREAM, len(memories), arguments)
        call("stream_wait", STREAM)

    return run


def matmul(p: Product, packs: bool) -> Callable[[], None]:
    any_layout = create("memory_desc_create_with_tag", 2, dimensions(*p.b.shape), F32, ANY_LAYOUT)
    wanted, weight = any_layout if packs else layout_of(p.b), memory_of(p.b)
    description = create("matmul_primitive_desc_create", ENGINE, layout_of(p.a), wanted, None, layout_of(p.c), None)
    if packs:
        chosen = c_void_p(dnnl.dnnl_primitive_desc_query_md(description, QUERY_WEIGHTS, 0))
        plain, weight = weight, create("memory_create", chosen, ENGINE, ALLOCATE)
        reorder = create("reorder_primitive_desc_create", layout_of(p.b), ENGINE, chosen, ENGINE, None)
        runner(reorder, {SOURCE: plain, DESTINATION: weight}, p)()
    return runner(description, {SOURCE: memory_of(p.a), WEIGHTS: weight, DESTINATION: memory_of(p.c)}, p)


def sgemm(p: Product) -> Callable[[], None]:
    layouts = [c_char(b"T" if is_transposed(matrix) else b"N") for matrix in (p.a, p.b)]
    sizes = [c_int64(size) for size in (*p.c.shape, len(p.b))]
    a, b, c = ([matrix.ctypes.data_as(c_void_p), c_int64(stride(matrix))] for matrix in (p.a, p.b, p.c))
    return lambda: call("sgemm", *layouts, *sizes, c_float(1), *a, *b, c_float(0), *c)


def prepare(_threads: int, way: str, form: str, *shape: str) -> Callable[[], None]:
    """Its threads are set by OMP_NUM_THREADS."""
    p = make_product(form, *shape)
    return p.checked(sgemm(p) if way == "sgemm" else matmul(p, form == "packed"))
