"""Train RLtools' PPO on the job given as JSON, and print the result as JSON."""

import json
import sys
import time

import gymnasium
import rltools


def main(job):
    layers = {"HIDDEN_DIM": job["width"], "NUM_LAYERS": 3, "ACTIVATION_FUNCTION": "FAST_TANH"}
    module = rltools.PPO(
        lambda: gymnasium.make(job["env"], disable_env_checker=True),
        enable_evaluation=False,
        GAMMA=job["gamma"],
        LAMBDA=job["gae_lambda"],
        EPSILON_CLIP=job["clip"],
        INITIAL_ACTION_STD=1.0,
        ACTION_ENTROPY_COEFFICIENT=job["entropy_coef"],
        N_EPOCHS=job["epochs"],
        TOTAL_STEP_LIMIT=job["steps"],
        N_ENVIRONMENTS=job["num_envs"],
        ON_POLICY_RUNNER_STEPS_PER_ENV=job["steps_per_update"],
        BATCH_SIZE=job["minibatch_size"],
        OPTIMIZER_ALPHA=job["lr"],
        **{f"{side}_{key}": value for side in ("ACTOR", "CRITIC") for key, value in layers.items()},
    )
    state, batch = module.State(job["seed"]), job["num_envs"] * job["steps_per_update"]
    state.step()  # One update, to warm up.
    start = time.perf_counter()
    for _ in range(job["steps"] // batch - 1):
        state.step()
    seconds = time.perf_counter() - start
    print(json.dumps({"steps": job["steps"] - batch, "seconds": seconds, "score": None}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
