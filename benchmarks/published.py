"""Run the presets at the budgets of published scores, and print ours beside theirs.

Presets were tuned on seeds from 100, and these runs use seeds from 0. CleanRL reports the returns
of the last training episodes, and the Zoos those of deterministic evaluation. So does each row.
"""

import argparse
import json
import tempfile
from pathlib import Path

from harness import RLEXP, execute, row, table
from scipy import stats

import rlexp

CLEANRL, ZOO, OLD_ZOO = "CleanRL", "RL Baselines3 Zoo", "RL Baselines Zoo"
EPISODES = 100
# Each section's number of seeds, and its rows: the overrides, the steps, the source and its score.
SECTIONS = {
    "ppo": (
        10,
        [
            ("env=cartpole", 500_000, CLEANRL, 490.0),
            ("env=acrobot", 500_000, CLEANRL, -86.4),
            ("env=cartpole", 100_000, ZOO, 500.0),
            ("env=pendulum", 100_000, ZOO, -172.2),
            ("env=acrobot", 1_000_000, ZOO, -73.5),
            ("env=mountaincar", 1_000_000, ZOO, -110.4),
        ],
    ),
    "a2c": (
        10,
        [
            ("algo=a2c env=cartpole", 500_000, ZOO, 500.0),
            ("algo=a2c env=acrobot", 500_000, ZOO, -83.4),
            ("algo=a2c env=mountaincar", 1_000_000, ZOO, -111.3),
        ],
    ),
    "acktr": (
        10,
        [
            ("algo=acktr env=cartpole", 1_000_000, OLD_ZOO, 487.6),
            ("algo=acktr env=acrobot", 500_000, OLD_ZOO, -91.3),
            ("algo=acktr env=mountaincar", 1_000_000, OLD_ZOO, -111.9),
        ],
    ),
    "physics": (
        3,
        [
            ("env=lunarlander", 1_000_000, ZOO, 242.1),
            ("env=hopper", 1_000_000, CLEANRL, 2382.9),
            ("env=walker2d", 1_000_000, CLEANRL, 2288.0),
            ("env=halfcheetah", 1_000_000, CLEANRL, 1442.6),
        ],
    ),
}


def last_training_episodes(folder):
    count = total = 0
    for line in reversed(Path(folder, "metrics.jsonl").read_text().splitlines()):
        metrics = json.loads(line)
        count += metrics.get("episode/count", 0)
        total += metrics.get("episode/count", 0) * metrics.get("episode/return", 0)
        if count >= EPISODES:
            break
    return total / count


def scores(overrides, steps, source, seeds):
    episodes = 1 if source == CLEANRL else EPISODES
    judging = "eval.points=1", f"eval.episodes={episodes}", "eval.deterministic=true"
    with tempfile.TemporaryDirectory() as folder:
        sweep = *overrides.split(), f"total_steps={steps}", f"seed=range({seeds})", *judging
        execute([*RLEXP, "sweep", *sweep, "wandb.mode=disabled", f"output_dir={folder}"])
        runs = rlexp.load_runs(folder)
        return runs["dir"].map(last_training_episodes) if source == CLEANRL else runs["eval_return"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    names = parser.parse_args().only
    print(table(["overrides", "steps", "seeds", "rlexp", "worst", "published", "by"], []))
    for seeds, rows in map(SECTIONS.get, names):
        for overrides, steps, source, published in rows:
            found = scores(overrides, steps, source, seeds)
            ours = f"{found.mean():.1f} ± {stats.t.ppf(0.975, seeds - 1) * found.sem():.1f}"
            figures = f"{steps:,}", str(seeds), ours, f"{found.min():.1f}", f"{published:.1f}"
            print(row([f"`{overrides}`", *figures, source]), flush=True)


if __name__ == "__main__":
    main()
