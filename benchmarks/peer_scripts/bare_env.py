"""Step the job's envs with an untrained policy's actions, drawn beforehand. Prints JSON."""

import json
import sys
import time
from contextlib import nullcontext

import gymnasium
import numpy as np

from rlexp.envs.mujoco_timers import without_timers


def main(job, no_timers=False):
    envs = [gymnasium.make(job["env"], disable_env_checker=True) for _ in range(job["num_envs"])]
    space, generator = envs[0].action_space, np.random.default_rng(job["seed"])
    shape = job["steps"] // len(envs), len(envs), *space.shape
    if isinstance(space, gymnasium.spaces.Discrete):
        actions = generator.integers(space.n, size=shape).tolist()
    else:
        actions = generator.standard_normal(shape).clip(space.low, space.high).astype(space.dtype)
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    with without_timers(envs[0]) if no_timers else nullcontext():
        start = time.perf_counter()
        for step in actions:
            for env, action in zip(envs, step, strict=True):
                _, _, terminated, truncated, _ = env.step(action)
                if terminated or truncated:
                    env.reset()
        seconds = time.perf_counter() - start
    print(json.dumps({"steps": job["steps"], "seconds": seconds, "score": None}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), *sys.argv[2:])
