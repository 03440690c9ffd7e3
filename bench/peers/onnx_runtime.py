"""Inference in ONNX Runtime, with every optimisation, and with attention either plain or as its fused operator."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
from models import cached
from photos import model_input, squares

onnxruntime.disable_telemetry_events()
VERSION = f"ONNX Runtime {onnxruntime.__version__}"
FILE = "model.onnx"


def float_file(model: str, size: int, attention: str) -> Path:
    def make(folder: Path) -> None:
        from peers.onnx_export import export

        export(model, size, attention == "fused", folder / FILE)

    return cached(f"onnx-{model}-{size}-{attention}", make) / FILE


def int8_file(source: Path) -> Path:
    """Without VNNI its products can saturate, unless weights give up a bit."""
    narrow = "vnni" not in Path("/proc/cpuinfo").read_text()

    def make(folder: Path) -> None:
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(source, folder / FILE, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=narrow)

    return cached(f"{source.parent.name}-int{7 if narrow else 8}", make) / FILE


def prepare(threads: int, way: str, model: str, size: str, batch: str) -> Callable[[], Any]:
    """`way` is "plain" or "fused", and may end in " int8"."""
    path = float_file(model, int(size), way.split()[0])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("batch", int(batch))
    options.add_session_config_entry("session.force_spinning_stop", "1")  # after a run: this process has other sessions
    session = onnxruntime.InferenceSession(
        int8_file(path) if way.endswith("int8") else path, options, providers=["CPUExecutionProvider"]
    )
    feed = {"pixels": model_input(model, squares(int(size))[: int(batch)])}
    return lambda: session.run(None, feed)[0]
