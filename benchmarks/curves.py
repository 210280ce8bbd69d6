"""Do rlexp's PPO and Stable-Baselines3's learn alike on the same settings?

Draws the mean return of training episodes in each tenth of the budget, with 95% t intervals over
seeds, to docs/images/sb3_curves.png. The exit status is 1 if any two intervals lie apart.
"""

import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import product
from pathlib import Path

import altair as alt
import pandas as pd
from harness import RLEXP, execute
from peer_work import Job
from peers import HERE, HOMES, as_overrides, install
from scipy import stats

SEEDS, POINTS = 8, 10
JOBS = [
    Job("CartPole-v1", 64, 32, 512, 4, 100 * 2048, episodes=0),
    Job("Pendulum-v1", 32, 128, 512, 10, 40 * 4096, episodes=0, gamma=0.9, lr=1e-3),
]


def ours(job, seed):
    """Rows of the step, the number of episodes that had just ended, and the sum of returns."""
    overrides = f"{as_overrides(job, seed)} env.compiled=false wandb.mode=disabled".split()
    if job.env == "Pendulum-v1":
        overrides.append("network.log_std_init=-0.693")  # SB3's 1 is in the env's units, of ±2.
    with tempfile.TemporaryDirectory() as folder:
        execute([*RLEXP, "train", *overrides, f"output_dir={folder}"])
        rows = pd.read_json(Path(folder, "metrics.jsonl"), lines=True)
    count = rows["episode/count"]
    return zip(rows["env_steps"], count, count * rows["episode/return"], strict=True)


def theirs(job, seed):
    work = json.dumps(asdict(job) | {"seed": seed})
    printed = execute([HOMES / "sb3/bin/python", HERE / "peer_scripts/sb3_curve.py", work]).stdout
    return ((step, 1, value) for step, value in json.loads(printed))


def curve(job, library, seed):
    run = ours if library == "rlexp" else theirs
    rows = pd.DataFrame(run(job, seed), columns=["step", "count", "sum"])
    span = job.steps // POINTS
    sums = rows.groupby(-(-rows["step"] // span) * span)[["count", "sum"]].sum()
    returns = (sums["sum"] / sums["count"]).reset_index(name="return")
    return returns.assign(env=job.env, library=library)


def draw(means):
    x = alt.X("step", title="env steps", axis=alt.Axis(format="~s"))
    base = alt.Chart(means, width=340, height=220).encode(x, color="library")
    band = base.mark_area(opacity=0.25).encode(
        alt.Y("low", title="return").scale(zero=False), y2="high"
    )
    chart = (band + base.mark_line().encode(y="mean")).facet(alt.Column("env", title=None))
    chart = chart.resolve_scale(x="independent", y="independent")
    chart.save(HERE.parent / "docs/images/sb3_curves.png", scale_factor=1.5)


def main():
    install("sb3")
    runs = product(JOBS, ("rlexp", "SB3"), range(SEEDS))
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        curves = pd.concat(pool.map(lambda run: curve(*run), runs))
    means = curves.groupby(["env", "step", "library"])["return"].agg(["mean", "sem"])
    margin = stats.t.ppf(0.975, SEEDS - 1) * means["sem"]
    means = means.assign(low=means["mean"] - margin, high=means["mean"] + margin)
    draw(means.reset_index())
    points = means.groupby(["env", "step"])
    overlap = points["low"].max() <= points["high"].min()
    print(means["mean"].unstack().round(1).assign(overlap=overlap))
    return 0 if overlap.all() else 1


if __name__ == "__main__":
    sys.exit(main())
