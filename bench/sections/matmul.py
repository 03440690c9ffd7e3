"""The matmul alone, on the shapes of the blocks' linear layers."""

from statistics import geometric_mean, median

from models import PRESETS, PUBLIC, TITLES, checkpoint
from setting import Setting
from tables import figure, print_table, spread, verdict
from turns import Contestant, Peak, fastest, matmul_worker, peer_worker, race

Product = tuple[str, int, int, int]  # form, rows, outputs and inputs


def training_products(setting: Setting, preset: str) -> list[Product]:
    info = setting.vit22("info", arch=preset, batch=PRESETS[preset])
    rows, width, mlp = info["micro_batch"] * info["tokens"], info["width"], info["mlp_width"]
    layers = [(mlp + 3 * width, width), (width, width + mlp)]
    return [(form, rows, *layer) for layer in layers for form in ("forward", "input gradient", "weight gradient")]


def inference_products(setting: Setting, model: str) -> list[Product]:
    info = setting.vit22("info", model=checkpoint(model), image_size=224)
    width, mlp = info["width"], info["mlp_width"]
    layers = [(3 * width, width), (width, width), (mlp, width), (width, mlp)]
    return [("packed", batch * info["tokens"], *layer) for batch in (1, 8) for layer in layers]


def run(setting: Setting) -> None:
    work = [(preset, p) for preset in setting.chosen(PRESETS) for p in training_products(setting, preset)]
    work += [(model, p) for model in setting.chosen(PUBLIC) for p in inference_products(setting, model)]
    rows, leads = [], []
    with (
        matmul_worker(setting) as vit22,
        peer_worker(setting, "openblas") as openblas,
        peer_worker(setting, "onednn") as onednn,
    ):
        for model, product in work:
            form, tokens, outputs, inputs = product
            shape, gigaflops = f"{tokens}x{outputs}x{inputs}", 2e-9 * tokens * outputs * inputs
            ours, peak, blas = Contestant("vit22", vit22, product), Peak(vit22), Contestant("", openblas, product)
            ways = [Contestant(way, onednn, [way, *product], "oneDNN") for way in ("matmul", "sgemm")]
            race(f"{form} {shape}", [ours, blas, *ways, peak], setting.rounds(5), 0.015)
            dnnl = fastest(ways, ours)
            lead = ours.lead_over(fastest([blas, dnnl], ours))
            leads.append(median(lead))
            speeds = [spread(contestant.rates(gigaflops)) for contestant in (ours, blas, dnnl)]
            rows.append([TITLES[model], form, shape, *speeds, figure(median(peak.rates(1e-9))), spread(lead)])
    mean = geometric_mean(leads)
    print_table(
        "Model | Product | Rows x outputs x inputs | vit22 GFLOP/s | OpenBLAS | oneDNN | Peak | Ratio to the faster",
        rows,
        f"{blas.facts['version']}; {dnnl.facts['version']}, by the faster of its matmul primitive and its sgemm. "
        f"The ratios' geometric mean is {mean:.3f}, and the lowest is {min(leads):.2f}. "
        f"Target {verdict('1', mean >= 1)}.",
    )
