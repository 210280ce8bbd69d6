"""Train SB3 on the job given as JSON, and print each episode's last step and return as JSON."""

import json
import sys

from baselines import build, make_envs
from stable_baselines3.common.vec_env import VecMonitor


def main(job):
    model, episodes = build(job, "sb3", VecMonitor(make_envs(job, job["num_envs"]))), []

    def note(variables, _):
        ended = (info["episode"] for info in variables["infos"] if "episode" in info)
        episodes.extend((model.num_timesteps, float(episode["r"])) for episode in ended)
        return True

    model.learn(job["steps"], note, log_interval=None)
    print(json.dumps(episodes))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
