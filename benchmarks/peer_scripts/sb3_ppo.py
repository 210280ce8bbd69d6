"""Train Stable-Baselines3's PPO on the job given as JSON, and print the result as JSON."""

import json
import sys
import time
from typing import Any

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv


def cartpoles(count: int) -> DummyVecEnv:
    return DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * count)


def main(job: dict[str, Any]) -> None:
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        cartpoles(job["num_envs"]),
        policy_kwargs={
            "net_arch": {"pi": job["hidden"], "vf": job["hidden"]},
            "activation_fn": torch.nn.Tanh,
        },
        n_steps=job["steps_per_update"],
        batch_size=job["minibatch_size"],
        n_epochs=job["epochs"],
        learning_rate=job["lr"],
        gamma=job["gamma"],
        gae_lambda=job["gae_lambda"],
        clip_range=job["clip"],
        ent_coef=job["entropy_coef"],
        vf_coef=job["value_coef"],
        max_grad_norm=job["max_grad_norm"],
        seed=job["seed"],
        device="cpu",
    )
    model.set_logger(Logger(folder=None, output_formats=[]))

    start = time.perf_counter()
    model.learn(job["steps"], log_interval=None)
    seconds = time.perf_counter() - start

    envs = cartpoles(job["episodes"])
    envs.seed(job["seed"] + 10_000)  # Other starting states than training saw.
    score, _ = evaluate_policy(model, envs, job["episodes"], deterministic=False, warn=False)
    print(json.dumps({"steps": model.num_timesteps, "seconds": seconds, "score": float(score)}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
