"""Train Sample Factory's PPO on the job given as JSON, and print the result as JSON.

It needs Gymnasium 0.29, whose newest MuJoCo envs are v4. Its serial mode, batched sampling and a
single worker were all no faster.
"""

import json
import sys
import tempfile
import time

from sample_factory.algo.runners.runner import AlgoObserver
from sample_factory.train import make_runner
from sf_examples.mujoco.train_mujoco import parse_mujoco_cfg, register_mujoco_components


class Clock(AlgoObserver):
    def __init__(self):
        self.marks = []

    def on_training_step(self, runner, training_iteration_since_resume):
        self.marks.append((runner.env_steps.get(0, 0), time.perf_counter()))


def main(job, folder):
    workers, batch = 2, job["num_envs"] * job["steps_per_update"]
    settings = {
        "env": {"HalfCheetah-v5": "mujoco_halfcheetah"}[job["env"]],
        "train_dir": folder,
        "device": "cpu",
        "seed": job["seed"],
        "train_for_env_steps": job["steps"],
        "num_workers": workers,
        "num_envs_per_worker": job["num_envs"] // workers,
        "worker_num_splits": 1,
        "async_rl": True,
        "rollout": job["steps_per_update"],
        "batch_size": job["minibatch_size"],
        "num_batches_per_epoch": batch // job["minibatch_size"],
        "num_epochs": job["epochs"],
        "actor_critic_share_weights": False,
        "normalize_input": False,
        "normalize_returns": False,
        "kl_loss_coeff": 0.0,
        "lr_schedule": "constant",
        "learning_rate": job["lr"],
        "decorrelate_envs_on_one_worker": False,
        "decorrelate_experience_max_seconds": 0,
    }
    arguments = [f"--{key}={value}" for key, value in settings.items()]
    register_mujoco_components()
    config = parse_mujoco_cfg([*arguments, "--encoder_mlp_layers", *[str(job["width"])] * 2])
    (_, runner), clock = make_runner(config), Clock()
    runner.register_observer(clock)
    runner.init()
    runner.run()
    (first, start), (last, end) = clock.marks[2], clock.marks[-1]
    print(json.dumps({"steps": last - first, "seconds": end - start, "score": None}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(json.loads(sys.argv[1]), folder)
