"""Time the algorithms and ways of collecting against each other, on this machine's cores.

The rows of a section take turns, each run in a fresh process. Cells give the median (min–max).
"""

import argparse
import re
import sys
import tempfile
from statistics import median

from harness import RLEXP, cpu_model, execute, progress, run_rlexp, spread, table, take_turns

PPO = "algo=ppo env=cartpole num_envs=4 steps_per_update=128 algo.epochs=4 total_steps=409600"
A2C = "env=cartpole num_envs=16 steps_per_update=20 total_steps=1024000"
LARGE = "network.hidden=[256,256] num_envs=256 steps_per_update=16 total_steps=102400"
UNEVEN = "env=cartpole env.jitter_ms=2 num_envs=8 steps_per_update=64 total_steps=4096"
BUSY = "env=cartpole env.realtime_hz=100 num_envs=2 steps_per_update=32 total_steps=1280"
BUSY += " algo.epochs=400 network.hidden=[256,256] algo.lr=1e-6"
ADVISED = {
    "cheap": "env=cartpole env.compiled=false total_steps=102400",
    "heavy": "env=ant num_envs=8 steps_per_update=128 algo.epochs=4 total_steps=20480",
    "uneven": UNEVEN,
}


def run_row(row, seed):
    progress(f"  seed {seed}: {row}")
    return run_rlexp(f"eval.points=0 {row} seed={seed}")


def speeds(common, variants, repeats):
    results = take_turns(run_row, [f"{common} {variant}" for variant in variants], repeats)
    return [[each["steps_per_second"] for each in runs] for runs in results.values()]


def compare(common, cores_by_variant, repeats):
    """Speed per busy core, relative to the first variant's."""
    found = speeds(common, cores_by_variant, repeats)
    rows = [
        [f"`{variant}`", str(cores), spread(own), f"{median(own) / cores / median(found[0]):.2f}"]
        for (variant, cores), own in zip(cores_by_variant.items(), found, strict=True)
    ]
    print(f"\n`{common}`\n\n{table(['with', 'cores', 'steps/s', 'ratio per core'], rows)}")


def algorithms(repeats):
    rules = [f"algo.old_policy={rule}" for rule in ("update_start", "previous_step", "ewma")]
    ppo = ["algo.objective=clip", *rules, "algo.objective=kl_penalty"]
    a2c = {"algo=a2c": 1, "algo=a3c": 2, "algo=impala backend=sync": 1}
    a2c |= {"algo=impala num_workers=1": 2, "algo=acktr total_steps=102400": 1}
    with tempfile.TemporaryDirectory() as folder:
        execute([*RLEXP, "train", "env=cartpole", "wandb.mode=disabled", f"output_dir={folder}/a"])
        execute([*RLEXP, "eval", f"{folder}/a", "--episodes", "20", "--demos", f"{folder}/a.npz"])
        gail = f"algo=gail algo.expert={folder}/a.npz total_steps=102400"
        others = {"algo=dppo": 2, gail: 1}
        compare(PPO, dict.fromkeys(ppo, 1) | others, repeats)
        compare(f"{PPO} {LARGE} algo.minibatch_size=2048", {ppo[0]: 1} | others, repeats)
    compare(A2C, a2c, repeats)
    compare(f"{A2C} {LARGE}", a2c, repeats)


def diagnostics(repeats):
    for common in (PPO, f"algo=a2c {A2C}"):
        compare(common, {"diagnostics.every=0": 1, "diagnostics.every=auto": 1}, 2 * repeats)


def uneven(repeats):
    backends = ["async", "runners backend.lag=1", "runners backend.lag=free"]
    variants = [f"num_workers=8 backend={each}" for each in backends]
    compare(UNEVEN, dict.fromkeys(["backend=sync", *variants], 1), repeats)


def realtime(repeats):
    variants = ["backend=sync", "backend=runners backend.lag=1", "backend=runners backend.lag=free"]
    results = take_turns(run_row, [f"{BUSY} {variant}" for variant in variants], repeats)
    rows = [
        [
            f"`{variant}`",
            spread([100 * r["env/missed_ticks"] / r["env/ticks"] for r in runs], ".2f"),
            spread([100 * r["time/learn"] / r["train_seconds"] for r in runs]),
            spread([r.get("runners/dropped", 0) for r in runs]),
        ]
        for variant, runs in zip(variants, results.values(), strict=True)
    ]
    header = ["with", "ticks missed, %", "trainer busy, %", "rollouts dropped"]
    print(f"\n`{BUSY}`\n\n{table(header, rows)}")


def advice(repeats):
    """What `rlexp advise` picks, against whole runs of every choice that it tried."""
    rows = []
    for name, overrides in ADVISED.items():
        advised = execute([*RLEXP, "advise", *overrides.split()])
        tried = re.findall(r"^(sync|async|runners) +(\d+) +([\d,]+)", advised.stdout, re.MULTILINE)
        choices = [f"backend={b}" + f" num_workers={w}" * (w != "0") for b, w, _ in tried]
        measured = dict(zip(choices, map(median, speeds(overrides, choices, repeats)), strict=True))
        pick = re.search(r"backend=\w+( num_workers=\d+)?", advised.stdout)[0]
        best = max(measured, key=measured.get)
        picked = f"`{pick}`", tried[choices.index(pick)][2], f"{measured[pick]:,.0f}"
        rows.append([name, *picked, f"`{best}`", f"{measured[best]:,.0f}", f"{advised.wall_s:.0f}"])
    header = ["env", "advice", "predicted", "measured", "best", "its steps/s", "advice took, s"]
    print(f"\n{table(header, rows)}")


def main():
    sections = {each.__name__: each for each in (algorithms, diagnostics, uneven, realtime, advice)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(cpu_model())
    for name in args.only:
        print(f"\n## {name}")
        sections[name](args.repeats)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
