"""Writes run folders with known contents."""

import json

import yaml


def write_run(folder, *, returns=(10.0, 100.0), seconds=1.0, summary=None, **settings):
    """A finished run with evenly spread evaluations. Settings spell a dot as two underscores."""
    config = {
        "seed": 0,
        "total_steps": 4096,
        "num_envs": 4,
        "samples_per_update": 512,
        "engine": "fused",
        "algo": {"name": "ppo", "lr": 0.001, "minibatch_size": 128},
        "backend": {"name": "sync", "lag": None},
        "env": {"name": "cartpole", "id": "CartPole-v1", "kwargs": {}, "timeout_s": 60},
        "network": {"name": "mlp", "hidden": [64, 64]},
        "wandb": {"group": None},
    }
    for key, value in settings.items():
        *groups, leaf = key.split("__")
        node = config
        for group in groups:
            node = node.setdefault(group, {})
        node[leaf] = value
    config["steps_per_update"] = config["samples_per_update"] // config["num_envs"]
    steps = config["total_steps"]
    rows = []
    for point, value in enumerate(returns, start=1):
        done = point / len(returns)
        position = {"env_steps": round(steps * done), "train_seconds": seconds * done}
        position["gradient_steps"] = 16 * point
        logged = {"episode/return": -1.0 * point, "time/learn": seconds * done / 2}
        rows += [position | logged, position | logged | {"eval/return": value}]
    figures = {
        "format": 1,
        "status": "finished",
        "error": None,
        "env_steps": steps,
        "updates": steps // config["samples_per_update"],
        "train_seconds": seconds,
        "steps_per_second": steps / seconds,
        "eval_return": returns[-1] if returns else None,
        "shared_cores": False,
        "provenance": {"cpu": "a CPU"},
    }
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    (folder / "summary.json").write_text(json.dumps(figures | (summary or {})))
    (folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def write_cell(folder, scores, **settings):
    for seed, score in enumerate(scores):
        write_run(folder / f"seed{seed}", seed=seed, returns=(0.0, score), **settings)


def write_sweep(folder, axes, skipped=()):
    folder.mkdir(exist_ok=True)
    (folder / "sweep.json").write_text(json.dumps({"format": 1, "axes": axes, "skipped": skipped}))
