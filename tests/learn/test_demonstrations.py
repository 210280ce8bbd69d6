import json
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import minari
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Discrete
from minari.data_collector import EpisodeBuffer
from numpy.testing import assert_array_equal

from rlexp.envs.spaces import Spaces
from rlexp.errors import Refusal
from rlexp.learn.demonstrations import load_demonstrations, save_demonstrations


def spaces_of(obs, action):
    return Spaces.of(SimpleNamespace(observation_space=obs, action_space=action))


BOXES = spaces_of(Box(-99, 99, (2, 2)), Box(-99, 99, (2,)))
CHOICES = spaces_of(Discrete(4, start=5), Discrete(3, start=-1))
LENGTHS = [3, 1, 2]
OBS = np.arange(24.0).reshape(6, 2, 2)
ACTIONS = -np.arange(12.0).reshape(6, 2)
OBS_CHOICES = np.array([5, 8, 6, 7, 5, 8])
ACTION_CHOICES = np.array([-1, 1, 0, 0, 1, -1])


@pytest.fixture(autouse=True)
def minari_root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))


def episodes(values, final=False, lengths=LENGTHS):
    parts = np.split(values, np.cumsum(lengths)[:-1])
    return [np.concatenate([part, np.full_like(part[:1], 77)]) if final else part for part in parts]


def write_pt(obs, actions, final=False, **changes):
    def padded(parts):
        tensors = [torch.tensor(part) for part in parts]
        padding = np.nan if tensors[0].is_floating_point() else 99
        return torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=padding)

    content = {
        "states": padded(episodes(obs, final)),
        "actions": padded(episodes(actions)),
        "rewards": torch.ones(3, 3),
        "lengths": torch.tensor(LENGTHS),
    }
    torch.save(content | changes, "expert.PT")
    return "expert.PT"


def write_npz(obs, actions, final=False, **changes):
    content = {
        "obs": np.concatenate(episodes(obs, final)),
        "actions": actions,
        "rewards": np.ones(6),
        "episode_starts": np.array([1, 0, 0, 1, 1, 0], bool),
        "episode_returns": np.array(LENGTHS, float),
    }
    with Path("expert.Npz").open("wb") as file:
        np.savez(file, **content | changes)
    return "expert.Npz"


def write_minari(obs, actions, final=False, lengths=LENGTHS):
    pairs = zip(episodes(obs, final, lengths), episodes(actions, False, lengths), strict=True)
    buffers = [
        EpisodeBuffer(
            observations=seen,
            actions=taken,
            rewards=[1.0] * len(taken),
            terminations=[False] * (len(taken) - 1) + [index != 1],
            truncations=[False] * (len(taken) - 1) + [index == 1],
        )
        for index, (seen, taken) in enumerate(pairs)
        if len(taken)
    ]
    with warnings.catch_warnings(action="ignore"):  # About the author, the description and so on.
        minari.create_dataset_from_buffers(
            "toy/expert-v0",
            buffers,
            observation_space=Box(-99, 99, obs.shape[1:]),
            action_space=Box(-99, 99, actions.shape[1:]),
        )
    return "toy/expert-v0"


def file_of(source):
    return Path(source if "." in source else f"datasets/{source}/data/main_data.hdf5")


def refusal(source, spaces=BOXES):
    with pytest.raises(Refusal) as caught:
        load_demonstrations(source, spaces)
    message = str(caught.value)
    assert message.startswith(f"algo.expert: {source}: ") and "\n" not in message
    return message


each_format = pytest.mark.parametrize("write", [write_pt, write_npz, write_minari])


@each_format
@pytest.mark.parametrize("final", [False, True])
def test_pairs_hold_no_padding_and_no_final_observation(write, final):
    loaded = load_demonstrations(write(OBS, ACTIONS, final), BOXES)
    assert_array_equal(loaded.obs, OBS.reshape(6, 4).astype(np.float32), strict=True)
    assert_array_equal(loaded.action, ACTIONS.astype(np.float32), strict=True)
    assert_array_equal(loaded.lengths, np.array(LENGTHS, np.int64), strict=True)
    if write is write_minari:
        assert_array_equal(loaded.terminated, np.array([True, False, True]), strict=True)
    else:
        assert loaded.terminated is None


def test_episode_starts_may_run_along_the_observations():
    source = write_npz(OBS, ACTIONS, True, episode_starts=[1, 0, 0, 0, 1, 0, 1, 0, 0])
    loaded = load_demonstrations(source, BOXES)
    assert_array_equal(loaded.obs, OBS.reshape(6, 4))
    assert_array_equal(loaded.lengths, LENGTHS)


@each_format
@pytest.mark.parametrize(("shape", "dtype"), [((6,), np.int64), ((6, 1), np.float32)])
def test_discrete_values_count_from_zero(write, shape, dtype):
    obs, actions = (values.reshape(shape).astype(dtype) for values in (OBS_CHOICES, ACTION_CHOICES))
    loaded = load_demonstrations(write(obs, actions, True), CHOICES)
    assert_array_equal(loaded.obs, np.eye(4, dtype=np.float32)[[0, 3, 1, 2, 0, 3]], strict=True)
    assert_array_equal(loaded.action, np.float32([[0], [2], [1], [1], [2], [0]]), strict=True)


@pytest.mark.parametrize("source", ["datasets/toy/expert-v0", "datasets/toy/expert-v0/data"])
def test_a_minari_folder_gives_its_episodes_in_order(source):
    write_minari(np.zeros((12, 2, 2)), np.arange(24.0).reshape(12, 2), lengths=[1] * 12)
    assert_array_equal(load_demonstrations(source, BOXES).action.ravel(), np.arange(24))


@pytest.mark.parametrize(
    ("spaces", "obs", "actions"),
    [(BOXES, OBS, ACTIONS), (CHOICES, OBS_CHOICES[:, None], ACTION_CHOICES[:, None])],
)
def test_saving_restores_the_envs_values(spaces, obs, actions):
    loaded = load_demonstrations(write_minari(obs, actions, True), spaces)
    path = Path("out/saved.NPZ")
    save_demonstrations(path, loaded, np.arange(6.0), spaces)
    assert list(path.parent.iterdir()) == [path]
    with np.load(path) as saved:
        assert_array_equal(saved["obs"], obs)
        assert_array_equal(saved["actions"], actions)
        assert_array_equal(saved["rewards"], np.arange(6))
        assert_array_equal(saved["episode_returns"], [3, 3, 9])
    np.testing.assert_equal(vars(load_demonstrations(str(path), spaces)), vars(loaded))


def test_a_failed_save_keeps_the_old_file(monkeypatch):
    path = Path(write_npz(OBS, ACTIONS))
    loaded, before = load_demonstrations(str(path), BOXES), path.read_bytes()

    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError("disk full")

    monkeypatch.setattr(np, "savez_compressed", fill_the_disk)
    with pytest.raises(OSError, match="disk full"):
        save_demonstrations(path, loaded, np.ones(6), BOXES)
    assert path.read_bytes() == before
    assert list(Path().iterdir()) == [path]


class LeavesMarker:
    def __reduce__(self):
        return open, ("marker", "w")


def test_pickles_are_not_run():
    assert "more than tensors" in refusal(write_pt(OBS, ACTIONS, rewards=LeavesMarker()))
    refusal(write_npz(OBS, np.array([LeavesMarker()])))
    assert not Path("marker").exists()


def test_a_minari_entry_point_is_not_run():
    source = write_minari(OBS, ACTIONS)
    spec = EnvSpec("Marker-v0", "os:mkdir", kwargs={"path": "marker"})
    path = file_of(source).with_name("metadata.json")
    metadata = json.loads(path.read_text()) | {"env_spec": spec.to_json()}
    del metadata["action_space"]
    path.write_text(json.dumps(metadata))
    assert_array_equal(load_demonstrations(source, BOXES).action, ACTIONS)
    assert not Path("marker").exists()


def test_a_missing_extra_is_named(monkeypatch):
    source = write_minari(OBS, ACTIONS)
    monkeypatch.setitem(sys.modules, "h5py", None)
    assert "pip install '.[minari]'" in refusal(source)


def test_missing_sources_are_refused():
    assert "no such file" in refusal("absent.pt")
    assert "never downloaded" in refusal("toy/absent-v0")


@each_format
def test_cut_files_are_refused(write):
    source = write(OBS, ACTIONS)
    file = file_of(source)
    file.write_bytes(file.read_bytes()[:500])
    assert "cannot be read" in refusal(source)
    file.write_bytes(b"")
    assert "(steps, 2, 2), found (0,): 0 bytes" in refusal(source)


def test_files_without_steps_are_refused():
    source = write_pt(OBS, ACTIONS, states=torch.zeros(0, 3, 2, 2))
    assert "(episodes, steps, 2, 2), found (0, 3, 2, 2)" in refusal(source)
    assert "(steps, 2, 2), found (0, 2, 2)" in refusal(write_npz(OBS[:0], ACTIONS[:0]))
    assert "(steps, 2, 2), found (0,): 0 episodes" in refusal(write_minari(OBS[:0], ACTIONS[:0]))


@pytest.mark.parametrize(
    ("write", "obs", "changes", "words"),
    [
        (write_pt, np.zeros((6, 5)), {}, "(episodes, steps, 2, 2), found (3, 3, 5)"),
        (write_pt, np.zeros((8, 2, 2)), {"final": True}, "(3, 3, 2, 2), found (3, 5, 2, 2)"),
        (write_pt, OBS, {"lengths": torch.tensor([3, 1])}, "(3,), found (2,)"),
        (write_pt, OBS, {"lengths": torch.tensor([4, 1, 2])}, "found 1 to 4"),
        (write_npz, np.zeros((6, 5)), {}, "(steps, 2, 2), found (6, 5)"),
        (write_npz, np.zeros((7, 2, 2)), {}, "(6, 2, 2), found (7, 2, 2)"),
        (write_npz, np.array(["frame.png"] * 6), {}, "not real numbers"),
        (write_npz, OBS, {"episode_starts": [0, 0, 1, 1, 0, 1]}, "begin with True"),
        (write_npz, OBS, {"episode_starts": [1, 0, 0, np.nan, 1, 0]}, "only True and False"),
        (write_npz, OBS, {"episode_terminated": [True]}, "(3,), found (1,)"),
        (write_minari, np.zeros((6, 5)), {}, "(steps, 2, 2), found (3, 5)"),
        (write_minari, np.zeros((9, 2, 2)), {}, "(3, 2, 2), found (5, 2, 2)"),
    ],
)
def test_wrong_layouts_are_refused(write, obs, changes, words):
    assert words in refusal(write(obs, ACTIONS, **changes))


@each_format
@pytest.mark.parametrize("value", [np.nan, 1e300])
def test_values_must_be_finite(write, value):
    obs = OBS.copy()
    obs[4, 1, 0] = value
    assert "observation of step 4 is not finite" in refusal(write(obs, ACTIONS))


@pytest.mark.parametrize("value", [-2.0, 2.0, 0.5, np.nan])
def test_discrete_values_must_be_in_range(value):
    source = write_npz(OBS_CHOICES, np.append(ACTION_CHOICES[:5], value))
    assert f"action {value} is not in Discrete(3, start=-1)" in refusal(source, CHOICES)
    source = write_npz(np.append(OBS_CHOICES[:5], value), ACTION_CHOICES)
    assert f"observation {value} is not in Discrete(4, start=5)" in refusal(source, CHOICES)
