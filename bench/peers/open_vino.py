"""Inference in OpenVINO: in true fp32, and in int8 as NNCF calibrates it for transformers."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino
from models import cached
from photos import model_input, squares

VERSION = f"OpenVINO {openvino.__version__.split('-')[0]}"
FILE = "model.xml"

core = openvino.Core()


def float_file(model: str, size: int) -> Path:
    def make(folder: Path) -> None:
        import torch

        from peers.public_model import load

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that the trace holds for this image size alone
            example = torch.zeros(2, 3, size, size)
            converted = openvino.convert_model(load(model, size), example_input=example, input=[-1, 3, size, size])
        openvino.save_model(converted, folder / FILE, compress_to_fp16=False)

    return cached(f"openvino-{model}-{size}", make) / FILE


def int8_file(model: str, size: int) -> Path:
    def make(folder: Path) -> None:
        import nncf

        mirrored = [np.ascontiguousarray(model_input(model, [path])[..., ::-1]) for path in squares(size)]
        quantised = nncf.quantize(
            core.read_model(float_file(model, size)),
            nncf.Dataset(mirrored),
            model_type=nncf.ModelType.TRANSFORMER,
            subset_size=len(mirrored),
        )
        openvino.save_model(quantised, folder / FILE, compress_to_fp16=False)

    return cached(f"openvino-{model}-{size}-int8", make) / FILE


def in_streams(compiled: Any, pixels: Any) -> Callable[[], Any]:
    requests = [compiled.create_infer_request() for _ in pixels]

    def infer() -> Any:
        for request, image in zip(requests, pixels, strict=True):
            request.start_async([image[None]], share_inputs=True)
        for request in requests:
            request.wait()
        return np.concatenate([request.get_output_tensor(0).data for request in requests])

    return infer


def prepare(threads: int, way: str, model: str, size: str, batch: str) -> Callable[[], Any]:
    """`way` is "fp32" or "int8", and with " streams" each thread takes single images by itself."""
    pixels = model_input(model, squares(int(size))[: int(batch)])
    graph = core.read_model((int8_file if way.startswith("int8") else float_file)(model, int(size)))
    # Left to itself, it would use 16-bit floats on a CPU that has them.
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    if way.endswith("streams"):
        graph.reshape([1, *pixels.shape[1:]])
        streams = {"PERFORMANCE_HINT": "THROUGHPUT", "NUM_STREAMS": threads}
        return in_streams(core.compile_model(graph, "CPU", settings | streams), pixels)
    graph.reshape(list(pixels.shape))
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    return lambda: request.infer([pixels], share_inputs=True, share_outputs=True)[0]
