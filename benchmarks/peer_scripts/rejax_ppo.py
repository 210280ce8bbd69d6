"""Train rejax's PPO on the job given as JSON, and print the result as JSON.

It differs in ways that it has no setting for: it clips gradients by element and not by norm,
clips the value loss, treats a time limit as terminal, and has its own initialisation.
"""

import json
import sys
import time

import jax
from rejax import PPO
from rejax.evaluate import evaluate


def main(job):
    batch = job["num_envs"] * job["steps_per_update"]
    algo = PPO.create(
        env=job["env"],
        agent_kwargs={"hidden_layer_sizes": [job["width"]] * 2, "activation": "tanh"},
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
        normalize_observations=job["normalize"],
        normalize_rewards=job["normalize"],
    )

    def loop(state, updates):
        """The loop that `PPO.train` runs between evaluations."""
        return jax.lax.fori_loop(0, updates, lambda _, state: algo.train_iteration(state), state)

    def score(state, key):
        act = algo.make_act(state)
        return evaluate(act, key, algo.env, algo.env_params, job["episodes"])[1].mean()

    init, keys = algo.init_state, jax.random.split(jax.random.PRNGKey(job["seed"]))
    if job["seeds"] > 1:
        init, loop, score = jax.vmap(init), jax.vmap(loop, (0, None)), jax.vmap(score)
        keys = [jax.random.split(key, job["seeds"]) for key in keys]

    # Initialisation stays off the clock, and settings are constants that XLA can fold.
    state = jax.block_until_ready(jax.jit(init)(keys[0]))
    if job["normalize"]:  # The reward statistics start as integers, and end as floats.
        after = jax.eval_shape(loop, state, 1)
        state = jax.tree.map(lambda array, like: array.astype(like.dtype), state, after)
    train = jax.jit(loop).lower(state, 1).compile()
    state = jax.block_until_ready(train(state, 1))  # A first call is slower.

    start = time.perf_counter()
    state = jax.block_until_ready(train(state, job["steps"] // batch - 1))
    seconds = time.perf_counter() - start
    assert (state.global_step == job["steps"]).all()

    mean = float(jax.jit(score)(state, keys[1]).mean())
    result = {"steps": job["steps"] - batch, "seconds": seconds, "score": mean}
    print(json.dumps(result))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
