"""Check that the presets learn: each row's mean final evaluation return, beside its goal.

Presets were tuned on seeds from 100, and these runs use seeds from 0. The Markdown table goes to
stdout, and the exit status is 1 if a goal was missed.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rlexp

EVERYWHERE = "backend=sync,async,runners engine=fused,torch"
# Each section's rows: the overrides, the number of seeds and the goal.
SECTIONS = {
    "backends": [
        (f"algo=ppo env=cartpole {EVERYWHERE}", 5, 475),
        (f"algo=a2c env=cartpole {EVERYWHERE}", 5, 475),
        (f"algo=ppo env=pendulum {EVERYWHERE}", 5, -250),
    ],
    "algorithms": [
        ("algo=impala,dppo,a3c,acktr env=cartpole", 5, 475),
        ("algo=a2c,impala,dppo,a3c,acktr env=pendulum", 5, -400),
    ],
    "families": [("env=lunarlander", 3, 200), ("env=invertedpendulum", 3, 950)],
}


def command(*arguments):
    subprocess.run([sys.executable, "-m", "rlexp", *arguments], check=True, stdout=sys.stderr)


def sweep(overrides, seeds, folder):
    quiet = "eval.points=1", "eval.episodes=20", "wandb.mode=disabled"
    command("sweep", *overrides.split(), f"seed=range({seeds})", *quiet, f"output_dir={folder}")
    return rlexp.load_runs(folder)


def print_rows(runs, goal):
    """Returns whether every cell reached the goal."""
    cells = runs.groupby(["algo.name", "env.id", "backend.name", "engine", "total_steps"])
    for (*names, steps), cell in cells:
        scores = cell["eval_return"]
        figures = f"{steps:,} | {len(scores)} | {scores.mean():.1f} | {scores.min():.1f}"
        print(f"| {' | '.join(names)} | {figures} | {goal:.0f} |", flush=True)
    return (cells["eval_return"].mean() >= goal).all()


def imitation(folder):
    """GAIL must recover 90% of a PPO expert's gain over random play, from 20 episodes."""
    demos, expert = folder / "demos.npz", folder / "expert"
    command("train", "env=pendulum", "seed=50", "wandb.mode=disabled", f"output_dir={expert}")
    command("eval", expert, "--episodes", "20", "--demos", demos)
    best = np.load(demos)["episode_returns"].mean()
    untrained = sweep("env=pendulum algo.lr=0 total_steps=2048", 5, folder / "random")
    random = untrained["eval_return"].mean()
    print(f"Expert {best:.1f}, untrained policy {random:.1f}", file=sys.stderr)
    runs = sweep(f"algo=gail env=pendulum algo.expert={demos}", 5, folder / "gail")
    return print_rows(runs, random + 0.9 * (best - random))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*SECTIONS, "imitation"]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    print("| algo | env | backend | engine | steps | seeds | mean | worst | goal |")
    print("|---" * 9 + "|", flush=True)
    reached = []
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as folder:
            if name == "imitation":
                reached.append(imitation(Path(folder)))
            for number, (overrides, seeds, goal) in enumerate(SECTIONS.get(name, [])):
                reached.append(print_rows(sweep(overrides, seeds, f"{folder}/{number}"), goal))
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
