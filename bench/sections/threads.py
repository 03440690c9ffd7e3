"""Two threads against one, whatever --threads says."""

from contextlib import ExitStack
from dataclasses import replace

from models import PRESETS, PUBLIC, TITLES, checkpoint
from setting import Setting
from tables import against, print_table, spread
from turns import Contestant, Peak, matmul_worker, race, step_worker

TARGET = 1.85


def compare(setting: Setting, model: str, work: str, batch: int, rounds: int, /, **options: object) -> list[object]:
    with ExitStack() as stack:
        settings = [replace(setting, threads=threads) for threads in (1, 2)]
        one, two = (Contestant("", stack.enter_context(step_worker(s, batch=batch, **options))) for s in settings)
        peaks = [Peak(stack.enter_context(matmul_worker(s))) for s in settings]
        race(f"threads, {model}, {work}", [one, two, *peaks], setting.rounds(rounds), 0.2)
    speeds = [spread(one.rates(batch)), spread(two.rates(batch)), spread(peaks[1].lead_over(peaks[0]))]
    return [TITLES[model], work, batch, *speeds, *against(two.lead_over(one), TARGET)]


def run(setting: Setting) -> None:
    rows = [
        compare(setting, preset, "training", PRESETS[preset], rounds, arch=preset)
        for preset, rounds in (("micro", 11), ("tiny", 5))
        if preset in setting.models
    ]
    rows += [
        compare(setting, model, "inference", 1, 11, model=checkpoint(model), infer="on", image_size=224)
        for model in setting.chosen(PUBLIC)
    ]
    print_table("Model | Work | Batch | One thread, images/s | Two | The peak's ratio | Ratio | Target", rows)
