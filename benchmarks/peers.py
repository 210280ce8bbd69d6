"""Time rlexp beside its peers, on the same work and the same cores.

Each peer is installed in its own environment under benchmarks/.peers. The sides take turns,
each in a fresh process. Progress goes to stderr and Markdown tables to stdout.

Steps/s leaves out start-up, compiling and evaluation on every side, unless the whole process is
timed. rlexp keeps its default logging, while a peer logs nothing and evaluates once.
"""

import argparse
import json
import os
import sys
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import cpu_model, execute, progress, row, run_rlexp, spread, table, take_turns
from peer_work import SECTIONS

HERE = Path(__file__).resolve().parent
HOMES = HERE / ".peers"
JAX = {
    "JAX_PLATFORMS": "cpu",
    # The fastest flags tried. The threshold has XLA compile whole loops as one function.
    "XLA_FLAGS": "--xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000",
    "JAX_COMPILATION_CACHE_DIR": str(HOMES / "jax_cache"),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}
# RLtools links what it builds against libpython.
LIBPYTHON = {"LD_LIBRARY_PATH": f"{sys.base_prefix}/lib"}
# The environment to run in, if not this one; the script and its arguments; environment variables.
BARE = {  # These do not learn, so they are limits and not rivals.
    "bare env": (None, "bare_env.py", {}),
    "bare env, no timers": (None, "bare_env.py no_timers", {}),
}
PEERS = {
    "rejax": ("rejax", "rejax_ppo.py", JAX),
    "sb3": ("sb3", "baselines.py sb3", {}),
    "sb3, workers": ("sb3", "baselines.py sb3 workers", {}),
    "sbx": ("sbx", "baselines.py sbx", JAX),
    "rltools": ("rltools", "rltools_ppo.py", LIBPYTHON),
    "sample_factory": ("sample_factory", "sample_factory_ppo.py", {}),
} | BARE
# Sample Factory needs NumPy 1, which has no build for newer versions of Python.
PYTHONS = {"sample_factory": "python3.11"}
HEADER = "work", "rlexp", "k steps/s", "peer", "k steps/s", "ratio", "returns", "others"


class Result(NamedTuple):
    speed: float
    score: float | None


def install(name):
    home, pins = HOMES / name, HERE / "requirements" / f"{name}.txt"
    stamp = home / "installed.txt"  # Written last, so a broken install is redone.
    if not (stamp.exists() and stamp.read_text() == pins.read_text()):
        progress(f"Installing {name} in {home}")
        execute([PYTHONS.get(name, sys.executable), "-m", "venv", "--clear", home])
        execute([home / "bin/python", "-m", "pip", "install", "--quiet", "-r", pins])
        stamp.write_text(pins.read_text())


def as_overrides(job, seed):
    keys = ["lr", "gamma", "gae_lambda", "entropy_coef", "value_coef", "max_grad_norm"]
    keys += ["clip", "minibatch_size", "epochs"] * (job.algo == "ppo")
    network = {
        "mlp": f"network.hidden=[{job.width},{job.width}]",
        "lstm": f"network.memory={job.memory} algo.sequence_length={job.steps_per_update}",
        "cnn": "env=atari",
    }
    overrides = [
        f"algo={job.algo} network={job.network} {network[job.network]} env.id={job.env}",
        f"num_envs={job.num_envs} steps_per_update={job.steps_per_update} total_steps={job.steps}",
        *(f"algo.{key}={getattr(job, key)}" for key in keys),
        f"device={job.device} algo.lr_schedule=constant",
        f"env.normalize_obs={job.normalize} env.normalize_reward={job.normalize}",
        f"eval.episodes={job.episodes}" if job.episodes else "eval.points=0",
        f"seed=range({job.seeds})" if job.seeds > 1 else f"seed={seed}",
    ]
    return " ".join(overrides)


def run_side(contest, side, seed):
    job = contest.job
    if side in PEERS:
        home, command, env = PEERS[side]
        script, *arguments = command.split()
        work = json.dumps(asdict(job) | {"seed": seed})
        python = HOMES / home / "bin/python" if home else sys.executable
        process = execute([python, HERE / "peer_scripts" / script, work, *arguments], **env)
        report = json.loads(process.stdout.splitlines()[-1])
        speed, score, wall_s = report["steps"] / report["seconds"], report["score"], process.wall_s
    else:
        run = run_rlexp(f"{as_overrides(job, seed)} {side}", "sweep" if job.seeds > 1 else "train")
        assert run["env_steps"] == job.steps
        speed, score, wall_s = run["steps_per_second"], run["eval_return"], run["wall_s"]
    return Result(job.steps * job.seeds / wall_s if contest.whole_process else speed, score)


def run_contest(contest, repeats):
    def run(side, seed):
        result = run_side(contest, side, seed)
        progress(f"  {contest.job}, seed {seed}, {side}: {result.speed:,.0f} steps/s")
        return result

    sides = *contest.ours, *contest.peers
    if contest.whole_process:
        for side in sides:
            run_side(contest, side, seed=0)  # Fills its compile cache.
    return take_turns(run, sides, repeats)


def rows(contest, results):
    speeds = {side: [run.speed / 1e3 for run in runs] for side, runs in results.items()}
    typical = {side: median(each) for side, each in speeds.items()}
    best = max((peer for peer in contest.peers if peer not in BARE), key=typical.get)
    others = "; ".join(f"{peer} {typical[peer]:.3g}" for peer in contest.peers if peer != best)
    for ours in contest.ours:
        scores = ([run.score for run in results[side]] for side in (ours, best))
        yield (
            f"{contest.job}",
            f"`{ours}`",
            spread(speeds[ours], ".3g"),
            best,
            spread(speeds[best], ".3g"),
            f"{typical[ours] / typical[best]:.2f}×",
            " / ".join("–" if None in each else f"{median(each):.0f}" for each in scores),
            others,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, default=[name for name in SECTIONS if name != "gpu"])
    add("--repeats", type=int, default=3, help="seeds for each side")
    add("--smoke", action="store_true", help="a few updates of each section's first job")
    args = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    print(f"{cpu_model()}, Python {sys.version.split()[0]}. Median (min–max) of {args.repeats}.")
    for name in args.only:
        contests = SECTIONS[name]
        if args.smoke:
            contests = [replace(contests[0], job=replace(contests[0].job, steps=8192))]
        print(f"\n## {name}\n\n{table(HEADER, [])}", flush=True)
        for contest in contests:
            for home in filter(None, (PEERS[peer][0] for peer in contest.peers)):
                install(home)
            os.sched_setaffinity(0, cores[-contest.cores :])  # Children inherit it.
            for cells in rows(contest, run_contest(contest, args.repeats)):
                print(row(cells), flush=True)


if __name__ == "__main__":
    main()
