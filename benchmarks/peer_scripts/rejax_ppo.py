"""Train rejax's PPO on the job given as JSON, and print the result as JSON."""

import json
import sys
import time
from typing import Any

import jax
from rejax import PPO
from rejax.evaluate import evaluate


def main(job: dict[str, Any]) -> None:
    batch = job["num_envs"] * job["steps_per_update"]
    algo = PPO.create(
        env="CartPole-v1",
        agent_kwargs={"hidden_layer_sizes": job["hidden"], "activation": "tanh"},
        num_envs=job["num_envs"],
        num_steps=job["steps_per_update"],
        num_minibatches=batch // job["minibatch_size"],
        num_epochs=job["epochs"],
        learning_rate=job["lr"],
        gamma=job["gamma"],
        gae_lambda=job["gae_lambda"],
        clip_eps=job["clip"],
        ent_coef=job["entropy_coef"],
        vf_coef=2 * job["value_coef"],  # rejax halves the squared error first.
        max_grad_norm=job["max_grad_norm"],
        normalize_observations=False,
        normalize_rewards=False,
    )

    def loop(state: Any, updates: int) -> Any:
        """The loop that `PPO.train` runs between evaluations."""
        return jax.lax.fori_loop(0, updates, lambda _, state: algo.train_iteration(state), state)

    # Initialisation stays off the clock, and settings are constants that XLA can fold.
    train_key, eval_key = jax.random.split(jax.random.PRNGKey(job["seed"]))
    state = jax.block_until_ready(jax.jit(algo.init_state)(train_key))
    train = jax.jit(loop).lower(state, 1).compile()
    jax.block_until_ready(train(state, 1))  # A first call is slower, so one update is thrown away.

    start = time.perf_counter()
    state = jax.block_until_ready(train(state, job["steps"] // batch))
    seconds = time.perf_counter() - start

    act = algo.make_act(state)
    _, returns = evaluate(act, eval_key, algo.env, algo.env_params, job["episodes"])
    result = {"steps": int(state.global_step), "seconds": seconds, "score": float(returns.mean())}
    print(json.dumps(result))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
