"""Whole training steps against PyTorch."""

import json

from models import PRESETS, TITLES
from setting import Setting
from tables import against, print_table, spread, verdict
from turns import Contestant, Peak, fastest, matmul_worker, peer_worker, race, step_worker

TARGETS = {"micro": (2.0, 0.55), "tiny": (1.5, 0.70), "small": (1.3, 0.75), "base": (1.25, 0.75)}  # ratio and MFU
ROUNDS = {"micro": 15, "tiny": 11, "small": 7, "base": 7}
WAYS = ("eager", "compiled")


def run(setting: Setting) -> None:
    speeds, shares, version = [], [], ""
    for preset in setting.chosen(PRESETS):
        info, batch = setting.vit22("info", arch=preset), PRESETS[preset]
        with (
            step_worker(setting, arch=preset, batch=batch) as vit22,
            peer_worker(setting, "torch_training", tuned_allocator=True) as pytorch,
            matmul_worker(setting) as loop,
        ):
            ours, peak = Contestant("vit22", vit22), Peak(loop)
            peers = [Contestant(way, pytorch, [way, json.dumps(info), batch], "PyTorch") for way in WAYS]
            race(f"training {preset}", [ours, peak, *peers], setting.rounds(ROUNDS[preset]), 0.2)
        best, version = fastest(peers, ours), peers[0].facts["version"]
        least_ratio, least_mfu = TARGETS[preset]
        rates = [spread(contestant.rates(batch)) for contestant in (ours, *peers)]
        speeds.append([TITLES[preset], batch, *rates, *against(ours.lead_over(best), least_ratio)])
        mfu, their_mfu = (peak.share(contestant, batch * info["training_flops"]) for contestant in (ours, best))
        target = verdict(f"{least_mfu:.0%}", mfu >= least_mfu)
        shares.append([TITLES[preset], spread(peak.rates(1e-9)), f"{their_mfu:.1%}", f"{mfu:.1%}", target])
    print_table("Model | Batch | vit22 images/s | PyTorch eager | Compiled | Ratio to the faster | Target", speeds)
    if shares:
        print_table("Model | Peak GFLOP/s | PyTorch MFU | vit22 MFU | Target", shares, f"{version}.")
