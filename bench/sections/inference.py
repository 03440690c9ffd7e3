"""Inference on public models, in fp32 and int8, against PyTorch, ONNX Runtime and OpenVINO."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from models import PUBLIC, TITLES, checkpoint
from numpy.typing import NDArray
from photos import cosines, squares
from setting import Setting, vit22_lines
from tables import against, print_table, spread
from turns import Contestant, Peak, Worker, fastest, matmul_worker, peer_worker, race, step_worker

PEERS = [  # precision, name, module and way
    ("fp32", "PyTorch, eager", "torch_inference", "eager"),
    ("fp32", "PyTorch, compiled", "torch_inference", "compiled"),
    ("fp32", "ONNX Runtime", "onnx_runtime", "plain"),
    ("fp32", "ONNX Runtime, fused attention", "onnx_runtime", "fused"),
    ("fp32", "OpenVINO", "open_vino", "fp32"),
    ("fp32", "OpenVINO, streams", "open_vino", "fp32 streams"),
    ("int8", "PyTorch, dynamic", "torch_inference", "int8"),
    ("int8", "ONNX Runtime, dynamic", "onnx_runtime", "plain int8"),
    ("int8", "ONNX Runtime, dynamic, fused attention", "onnx_runtime", "fused int8"),
    ("int8", "OpenVINO, NNCF", "open_vino", "int8"),
    ("int8", "OpenVINO, NNCF, streams", "open_vino", "int8 streams"),
]
OVER_PEERS = {"fp32": 1.1, "int8": 1.15}
INT8_OVER_FP32 = {"vit-b": 1.4, "dinov2-s": 1.25}
ROUNDS = {("vit-b", 1): 11, ("vit-b", 8): 7, ("dinov2-s", 1): 11, ("dinov2-s", 8): 11}
TOLERANCE = 1e-3  # of an fp32 peer's outputs, as a share of the largest
HEADINGS = "Model | Batch | Precision | Library | ms an image | vit22's ratio | Share of the fp32 peak | Cosine to fp32"


@dataclass(frozen=True)
class Work:
    model: str
    size: int
    batch: int


@dataclass
class Result:
    ours: dict[str, Contestant]  # by precision, as is the next
    peers: dict[str, list[Contestant]]
    rows: list[list[object]]

    def best(self, precision: str) -> Contestant:
        return fastest(self.peers[precision], self.ours[precision])

    def versions(self) -> str:
        return "; ".join(dict.fromkeys(peer.facts["version"] for peer in self.peers["fp32"])) + "."


@contextmanager
def peer_workers(setting: Setting) -> Iterator[dict[str, Worker]]:
    with ExitStack() as stack:
        modules = dict.fromkeys(module for _, _, module, _ in PEERS)
        yield {name: stack.enter_context(peer_worker(setting, name, name == "torch_inference")) for name in modules}


def our_worker(setting: Setting, work: Work, precision: str) -> Worker:
    model = checkpoint(work.model)
    return step_worker(setting, model=model, infer="on", image_size=work.size, batch=work.batch, precision=precision)


def our_outputs(setting: Setting, work: Work, precision: str, classifies: bool) -> NDArray[np.float32]:
    """For the photos that the peers are timed on."""
    photos = squares(work.size)[: work.batch]
    options = {"model": checkpoint(work.model), "image_size": work.size, "fit": "squash", "precision": precision}
    if classifies:
        lines = vit22_lines(setting.build, "predict", *photos, "--logits", **options)
        return np.array([line["logits"] for line in lines], np.float32)
    with tempfile.TemporaryDirectory() as folder:
        setting.vit22("embed", *photos, "-o", Path(folder, "x.npy"), **options)
        return np.asarray(np.load(Path(folder, "x.npy")))


def compare(setting: Setting, workers: dict[str, Worker], work: Work, precisions: list[str], rounds: int) -> Result:
    """Races one model at one size and batch, and checks that the peers compute what vit22 does."""
    info = setting.vit22("info", model=checkpoint(work.model), image_size=work.size)
    peers: dict[str, list[Contestant]] = {precision: [] for precision in precisions}
    for precision, name, module, way in PEERS:
        if precision in peers and (work.batch > 1 or not way.endswith("streams")):
            words = [way, work.model, work.size, work.batch]
            peers[precision].append(Contestant(name, workers[module], words, precision))
    with ExitStack() as stack:
        ours = {p: Contestant("vit22", stack.enter_context(our_worker(setting, work, p))) for p in precisions}
        peak = Peak(stack.enter_context(matmul_worker(setting)))
        everyone = [contestant for p in precisions for contestant in (ours[p], *peers[p])]
        race(f"{work.model} at {work.size} px, batch {work.batch}", [*everyone, peak], setting.rounds(rounds), 0.1)

    rows: list[list[object]] = []
    outputs = {p: our_outputs(setting, work, p, info["classes"] > 0) for p in precisions}
    exact = outputs["fp32"]
    for precision, own in ours.items():
        for one in (own, *peers[precision]):
            output = outputs[precision] if one is own else np.array(one.facts["output"])
            if precision == "fp32" and not np.abs(output - exact).max() <= TOLERANCE * np.abs(exact).max():
                raise RuntimeError(f"{one.name} and vit22 disagree on {work.model}, so their times do not compare")
            cells = [
                spread(1e3 * seconds / work.batch for seconds in one.seconds),
                "" if one is own else spread(own.lead_over(one)),
                f"{peak.share(one, work.batch * info['inference_flops']):.0%}",
                f"{cosines(output, exact).mean():.5f}" if precision == "int8" else "",
            ]
            rows.append([TITLES[work.model], work.batch, precision, one.name, *cells])
    gigaflops = f"{median(peak.rates(1e-9)):.0f} GFLOP/s"
    return Result(ours, peers, [*rows, [TITLES[work.model], work.batch, "fp32", "The peak", "", "", gigaflops, ""]])


def target_rows(work: Work, result: Result) -> list[list[object]]:
    rivals = [(precision, result.best(precision), least) for precision, least in OVER_PEERS.items()]
    rivals.append(("int8", result.ours["fp32"], INT8_OVER_FP32[work.model]))
    return [
        [
            *(TITLES[work.model], work.batch, precision),
            "vit22 in fp32" if rival is result.ours["fp32"] else rival.name,
            *against(result.ours[precision].lead_over(rival), least),
        ]
        for precision, rival, least in rivals
    ]


def run(setting: Setting) -> None:
    rows, targets, versions = [], [], ""
    with peer_workers(setting) as workers:
        for work in [Work(model, 224, batch) for model in setting.chosen(PUBLIC) for batch in (1, 8)]:
            result = compare(setting, workers, work, list(OVER_PEERS), ROUNDS[work.model, work.batch])
            rows += result.rows
            targets += target_rows(work, result)
            versions = result.versions()
    print_table(HEADINGS, rows, f"{versions} A share of the peak counts the whole last block, which vit22 cuts short.")
    if targets:
        print_table("Model | Batch | Precision | Against | Ratio | Target", targets)
