"""Whatever the overrides, the result is a valid plan or a short refusal."""

import copy

from hypothesis import given, settings
from hypothesis import strategies as st

from rlexp.config.compose import compose
from rlexp.config.convert import KEYS, from_tree, recorded, to_tree
from rlexp.config.overrides import respell
from rlexp.config.plan import plan_batch
from rlexp.config.resolve import resolve
from rlexp.errors import Refusal

ALGOS = ["ppo", "a2c", "impala", "acktr", "a3c", "dppo", "gail"]
PRESETS = [to_tree(compose(respell([f"algo={algo}"]))) for algo in ALGOS]
WORDS = "auto free first ewma kfac hogwild averaged runners async lstm cnn resnet invariant cuda"
VALUES = [None, True, False, 0, 1, 2, 3, 64, -1, 0.5, 1e6, 1e300, "", [], [8], {}, *WORDS.split()]
TYPED = [
    "",
    "1e6",
    "0",
    "null",
    "[",
    "a,b",
    "${x}",
    "${seed}",
    "???",
    "é",
    "'",
    "{a:1}",
    "nan",
    "~",
]


def check(make):
    try:
        config = resolve(make(), free_cores=2)
    except Refusal as refusal:
        assert len(str(refusal).splitlines()) == 1 and len(str(refusal)) < 400
        return
    plan = plan_batch(config)
    assert plan.samples_per_update == config.num_envs * config.steps_per_update
    assert 1 <= plan.num_minibatches <= plan.samples_per_update <= plan.env_steps
    assert config.num_workers <= config.num_envs
    again = resolve(from_tree(recorded(config)), free_cores=7)
    assert recorded(again) == recorded(config)


@settings(max_examples=800)
@given(
    st.sampled_from(PRESETS),
    st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=2),
)
def test_any_values(preset, changes):
    tree = copy.deepcopy(preset)
    for key, value in sorted(changes.items(), reverse=True):
        section, _, name = key.rpartition(".")
        (tree[section] if section else tree)[name] = value
    check(lambda: from_tree(tree))


@settings(max_examples=15)
@given(st.sampled_from(KEYS), st.sampled_from(TYPED))
def test_any_text(key, text):
    check(lambda: compose(respell([f"{key}={text}"])))
