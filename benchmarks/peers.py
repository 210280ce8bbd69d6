"""Time PPO on CartPole-v1 in rlexp, rejax and Stable-Baselines3, on one core (Linux only).

Each peer is installed in its own environment under benchmarks/.peers. The sides take turns,
each in a fresh process. Progress goes to stderr and the Markdown report to stdout.

Steps/s leaves out start-up, compiling and evaluation on every side; wall time includes them.
rlexp keeps its default logging and evaluations, while a peer logs nothing and evaluates once.
rejax's PPO differs in ways it has no setting for: it clips gradients by element and not by norm,
clips the value loss, treats a time limit as terminal, and has its own initialisation.
"""

import argparse
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
RLEXP = Path(sys.executable).with_name("rlexp")
SMOKE_STEPS = 4096
# These would override the kernels that the libraries choose for this CPU.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "XLA_FLAGS")

Job = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    num_envs: int
    steps_per_update: int
    minibatch_size: int
    epochs: int


@dataclass(frozen=True)
class Peer:
    packages: tuple[str, ...]  # Whose versions to report.
    steps: int  # Whole updates in every shape, so that no side rounds.
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    peer: str
    overrides: tuple[str, ...]


@dataclass(frozen=True)
class Process:
    stdout: str
    wall_s: float
    peak_mib: float


@dataclass(frozen=True)
class Result:
    steps: int
    speed: float
    score: float
    process: Process


SETTINGS = {
    "lr": 3e-4,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "clip": 0.2,
    "entropy_coef": 0.0,
    "value_coef": 0.5,
    "max_grad_norm": 0.5,
}
SHAPES = {
    "4x128": Shape(4, 128, 128, 4),
    "1x2048": Shape(1, 2048, 64, 10),
    "64x32": Shape(64, 32, 512, 4),
}
# The fastest flags tried. The threshold has XLA compile whole loops as one function.
XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
)
PEERS = {
    "rejax": Peer(
        ("rejax", "gymnax", "jax", "flax"),
        245 * 2048,
        {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": XLA_FLAGS},
    ),
    "sb3": Peer(("stable-baselines3", "torch", "gymnasium", "numpy"), 20 * 2048),
}
COMPARISONS = {
    "compiled": Comparison("rejax", ("engine=fused", "env.compiled=true")),
    "gymnasium": Comparison("sb3", ("engine=fused", "env.compiled=false")),
    "torch": Comparison("sb3", ("engine=torch", "env.compiled=false")),
}


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def python_of(peer: str) -> Path:
    return HERE / ".peers" / peer / "bin" / "python"


def install(peer: str) -> None:
    python = python_of(peer)
    pins = HERE / "requirements" / f"{peer}.txt"
    stamp = python.parents[1] / "installed.txt"  # Written last, so a broken install is redone.
    if python.exists() and stamp.exists() and stamp.read_text() == pins.read_text():
        return
    progress(f"Installing {peer} in {stamp.parent}")
    venv.create(stamp.parent, clear=True, symlinks=True, with_pip=True)
    execute([python, "-m", "pip", "install", "--quiet", "-r", pins])
    stamp.write_text(pins.read_text())


def execute(command: Sequence[str | Path], **extra_env: str) -> Process:
    env = {key: value for key, value in os.environ.items() if key not in UNSET} | extra_env
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(command, env=env, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)  # Unlike wait(), gives this child's peak RSS.
        wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if child.returncode:
            sys.exit(f"{err.read()}\nExit {child.returncode}: {shlex.join(map(str, command))}")
        return Process(out.read(), wall_s, usage.ru_maxrss / 1024)


def run_rlexp(overrides: Iterable[str], **env: str) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        # A logged-in user's benchmark runs should not be uploaded.
        command = [RLEXP, "train", "env=cartpole", "wandb.mode=disabled", f"output_dir={folder}"]
        process = execute([*command, *overrides], **env)
        summary = json.loads(Path(folder, "summary.json").read_text())
    return Result(
        summary["env_steps"], summary["steps_per_second"], summary["eval_return"], process
    )


def run_peer(peer: str, job: Job) -> Result:
    command = [python_of(peer), HERE / "peer_scripts" / f"{peer}_ppo.py", json.dumps(job)]
    process = execute(command, **PEERS[peer].env)
    report = json.loads(process.stdout.splitlines()[-1])
    return Result(report["steps"], report["steps"] / report["seconds"], report["score"], process)


def make_job(shape: str, steps: int, seed: int) -> Job:
    run = {"steps": steps, "seed": seed, "hidden": [64, 64], "episodes": 20}
    return SETTINGS | asdict(SHAPES[shape]) | run


def as_overrides(job: Job) -> list[str]:
    return [
        *(f"{key}={job[key]}" for key in ("seed", "num_envs", "steps_per_update")),
        *(f"algo.{key}={job[key]}" for key in (*SETTINGS, "minibatch_size", "epochs")),
        f"total_steps={job['steps']}",
        f"eval.episodes={job['episodes']}",
        f"network.hidden={job['hidden']}",
        "network.activation=tanh",
        "network.shared=false",
        "algo.lr_schedule=constant",
        "env.normalize_obs=false",
        "env.normalize_reward=false",
    ]


def take_turns(peer: str, names: list[str], jobs: list[Job]) -> dict[str, list[Result]]:
    """Alternate the sides, so that a change in the machine's speed reaches them all."""
    results: dict[str, list[Result]] = {side: [] for side in (*names, peer)}
    for job in jobs:
        for side, runs in results.items():
            if side == peer:
                result = run_peer(peer, job)
            else:
                result = run_rlexp([*as_overrides(job), *COMPARISONS[side].overrides])
            if result.steps != job["steps"]:
                sys.exit(f"{side} took {result.steps} steps instead of {job['steps']}.")
            progress(f"  seed {job['seed']}, {side}: {result.speed:,.0f} steps/s")
            runs.append(result)
    return results


def spread(values: Sequence[float], spec: str = ",.0f") -> str:
    return f"{median(values):{spec}} ({min(values):{spec}}–{max(values):{spec}})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def comparison_row(shape: str, ours: list[Result], theirs: list[Result]) -> list[str]:
    sides = (ours, theirs)
    speeds = [[run.speed for run in side] for side in sides]
    return [
        "{} × {}, {}, {}".format(*asdict(SHAPES[shape]).values()),
        *map(spread, speeds),
        f"{median(speeds[0]) / median(speeds[1]):.2f}×",
        *(spread([run.score for run in side]) for side in sides),
        *(f"{median(run.process.wall_s for run in side):.1f}" for side in sides),
    ]


def compare(peer: str, names: list[str], shapes: list[str], steps: int, repeats: int) -> None:
    results = {}
    for shape in shapes:
        progress(f"{shape} beside {peer}")
        jobs = [make_job(shape, steps, seed) for seed in range(repeats)]
        results[shape] = take_turns(peer, names, jobs)
    speed, score, wall = (
        [f"{side} {what}" for side in ("rlexp", peer)] for what in ("steps/s", "return", "wall s")
    )
    header = ["N × T, minibatch, epochs", *speed, "Ratio", *score, *wall]
    for name in names:
        overrides = " ".join(COMPARISONS[name].overrides)
        rows = (comparison_row(shape, runs[name], runs[peer]) for shape, runs in results.items())
        print(f"\n## rlexp `{overrides}` beside {peer}, {steps:,} steps\n")
        print(table(header, rows), flush=True)


def short_run(repeats: int) -> None:
    progress("A short run, cold and then warm")
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (
            run_rlexp(["total_steps=1e4"], NUMBA_CACHE_DIR=cache).process
            for _ in range(1 + repeats)
        )
    rows = [
        ["Cold (empty Numba cache, one run)", f"{cold.wall_s:.2f}", f"{cold.peak_mib:.0f}"],
        ["Warm", spread([p.wall_s for p in warm], ".2f"), spread([p.peak_mib for p in warm])],
    ]
    print("\n## A short run: `rlexp train env=cartpole total_steps=1e4`\n")
    print(table(["Run", "Wall s", "Peak RSS, MiB"], rows))


def versions(python: str | Path, packages: Sequence[str]) -> str:
    code = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"
    found = execute([python, "-c", code, *packages]).stdout.split()
    return ", ".join(f"{name} {version}" for name, version in zip(packages, found, strict=True))


def cpu_model() -> str:
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    if "model name" not in info:
        return platform.machine()
    # Virtual machines often give only the brand as the name.
    return f"{info['model name']} (family {info.get('cpu family')}, model {info.get('model')})"


def parse_args() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sections, cores = [*COMPARISONS, "short"], sorted(os.sched_getaffinity(0))
    add = parser.add_argument
    add("--only", nargs="+", choices=sections, default=sections, help="sections to run")
    add("--shapes", nargs="+", choices=list(SHAPES), default=list(SHAPES), help="N x T")
    add("--repeats", type=int, help="seeds for each side and shape (default 3)")
    add("--core", type=int, choices=cores, default=cores[-1], help="default: the last")
    add("--smoke", action="store_true", help=f"one repeat of {SMOKE_STEPS} steps, as a check")
    args = parser.parse_args()
    if args.repeats is None:
        args.repeats = 1 if args.smoke else 3
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not RLEXP.exists():
        parser.error("run this with the Python of the environment that rlexp is installed in")
    return args


def main() -> None:
    args = parse_args()
    names_by_peer: dict[str, list[str]] = {}
    for name, comparison in COMPARISONS.items():
        if name in args.only:
            names_by_peer.setdefault(comparison.peer, []).append(name)
    for peer in names_by_peer:
        install(peer)
    os.sched_setaffinity(0, {args.core})  # Children inherit it.

    print(f"# PPO on CartPole-v1{' (smoke test, not a measurement)' if args.smoke else ''}\n")
    print(f"Cells give the median (min–max). Repeats: {args.repeats}.\n")
    print(f"- One core of {cpu_model()}, Python {platform.python_version()}")
    print(f"- {versions(sys.executable, ('rlexp', 'numba', 'torch', 'gymnasium', 'numpy'))}")
    for peer in names_by_peer:
        print(f"- {versions(python_of(peer), PEERS[peer].packages)}", flush=True)

    for peer, names in names_by_peer.items():
        progress("Filling rlexp's compile cache")
        for name in names:
            job = make_job(args.shapes[0], 2048, seed=0)
            run_rlexp([*as_overrides(job), *COMPARISONS[name].overrides])
        steps = SMOKE_STEPS if args.smoke else PEERS[peer].steps
        compare(peer, names, args.shapes, steps, args.repeats)
    if "short" in args.only:
        short_run(args.repeats)


if __name__ == "__main__":
    main()
