"""Train with Stable-Baselines3, sb3-contrib or SBX. Takes the job as JSON, and prints JSON."""

import json
import os
import sys
import time
from functools import partial

import gymnasium
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.atari_wrappers import AtariWrapper
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack


def make_env(job):
    if job["network"] != "cnn":
        return gymnasium.make(job["env"], disable_env_checker=True)
    return AtariWrapper(gymnasium.make(f"ale_py:{job['env']}", disable_env_checker=True))


def make_envs(job, count, workers=False):
    makers = [partial(make_env, job)] * count
    envs = SubprocVecEnv(makers, "fork") if workers else DummyVecEnv(makers)
    return VecFrameStack(envs, 4) if job["network"] == "cnn" else envs


def learner(job, library):
    """The algorithm, with its policy chosen. All of them default to tanh."""
    layers = [job["width"]] * 2
    if library == "sbx":
        import sbx

        return partial(sbx.PPO, "MlpPolicy", policy_kwargs={"net_arch": layers})
    if job["network"] == "cnn":
        return partial(PPO, "CnnPolicy")
    policy = {"net_arch": {"pi": layers, "vf": layers}}
    if job["network"] == "lstm":
        from sb3_contrib import RecurrentPPO

        policy |= {"lstm_hidden_size": job["memory"], "shared_lstm": True}
        policy["enable_critic_lstm"] = False
        return partial(RecurrentPPO, "MlpLstmPolicy", policy_kwargs=policy)
    return partial(PPO if job["algo"] == "ppo" else A2C, "MlpPolicy", policy_kwargs=policy)


def build(job, library, envs):
    torch.set_num_threads(1 if job["network"] != "cnn" else len(os.sched_getaffinity(0)))
    ppo = {
        "batch_size": job["minibatch_size"],
        "n_epochs": job["epochs"],
        "clip_range": job["clip"],
    }
    model = learner(job, library)(
        envs,
        n_steps=job["steps_per_update"],
        learning_rate=job["lr"],
        gamma=job["gamma"],
        gae_lambda=job["gae_lambda"],
        ent_coef=job["entropy_coef"],
        vf_coef=job["value_coef"],
        max_grad_norm=job["max_grad_norm"],
        seed=job["seed"],
        device=job["device"],
        **(ppo if job["algo"] == "ppo" else {}),
    )
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model


def main(job, library, workers=False):
    model = build(job, library, make_envs(job, job["num_envs"], workers))
    first = model.learn(1, log_interval=None).num_timesteps  # One update, to compile and warm up.
    start = time.perf_counter()
    model.learn(job["steps"] - first, log_interval=None, reset_num_timesteps=False)
    seconds, score = time.perf_counter() - start, None
    assert model.num_timesteps == job["steps"]

    if episodes := job["episodes"]:
        envs = make_envs(job, episodes)
        envs.seed(job["seed"] + 10_000)  # Other starting states than training saw.
        score = float(evaluate_policy(model, envs, episodes, deterministic=False, warn=False)[0])
    print(json.dumps({"steps": job["steps"] - first, "seconds": seconds, "score": score}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), *sys.argv[2:])
