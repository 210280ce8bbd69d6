"""Tiny envs whose right answers can be worked out by hand."""

import ctypes
import os
import random
import sys
import threading
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete


class Counter(gym.Env):
    """Observes 0 after reset, adds 1 each step, pays 1 a step and ends on step n."""

    observation_space = Box(-1e6, 1e6, (1,))
    action_space = Discrete(2)

    def __init__(self, n=3, ends="terminated", sleep=0.0):
        self.n, self.ends, self.sleep = n, ends, sleep
        self.obs = np.zeros(1, np.float32)  # Reused, as untidy envs do.
        self.count = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = 0
        return self.observe(), {}

    def step(self, action):
        if self.sleep:
            time.sleep(self.sleep)
        self.count += 1
        over = self.count >= self.n
        flags = over and self.ends != "truncated", over and self.ends != "terminated"
        return self.observe(), self.pay(action), *flags, {}

    def observe(self):
        self.obs[0] = self.count
        return self.obs

    def pay(self, action):
        return 1


class Constant(Counter):
    def observe(self):
        return np.ones(1, np.float32)


class Alternating(Counter):
    def observe(self):
        return np.array([102.0 if self.count % 2 else 98.0])


class Dice(Counter):
    def observe(self):
        return self.np_random.random(1)


class GlobalDice(Counter):
    def observe(self):
        return [np.random.rand() + random.random()]


class Narrow(Counter):
    action_space = Box(-0.1, 0.1, (2,))

    def pay(self, action):
        assert self.action_space.contains(action)
        return float(action.sum())


class Offset(Counter):
    action_space = Discrete(3, start=-1)

    def pay(self, action):
        assert action in (-1, 0, 1)
        return -action


class Faulty(Counter):
    """The copy that is reset with `seed` (any, if None) goes wrong `at` a moment or step."""

    def __init__(self, fault, at=7, seed=None):
        super().__init__(n=5)
        self.fault, self.at, self.seed = fault, at, seed
        self.steps, self.chosen = 0, False
        if at == "constructor":
            self.misbehave()

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.chosen = self.seed in (None, seed)
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        obs, reward, *rest = super().step(action)
        if self.chosen and self.steps == self.at:
            self.misbehave()
            if self.fault == "old_api":
                return obs, reward, False, {}
            obs = {"nan_obs": obs * np.nan, "shape": obs[0]}.get(self.fault, obs)
            reward = np.nan if self.fault == "nan_reward" else reward
        return obs, reward, *rest

    def close(self):
        if self.chosen and self.at == "close":
            self.misbehave()

    def misbehave(self):
        if self.fault == "raise":
            raise ValueError("the pole fell off")
        if self.fault == "sys_exit":
            sys.exit(3)
        if self.fault == "exit":
            os._exit(7)
        if self.fault == "hang":
            time.sleep(1000)
        while self.fault == "hang_in_c":
            lock = ctypes.create_string_buffer(64)
            for _ in range(2):  # The second wait never ends, and holds the GIL.
                ctypes.PyDLL(None).pthread_mutex_lock(lock)


class ThreadReporter(Counter):
    """Pays the most threads that BLAS or torch would use."""

    def pay(self, action):
        import torch
        from threadpoolctl import threadpool_info

        return max(torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info()))


class FromAsset(Counter):
    def __init__(self):
        super().__init__(n=int(Path("length.txt").read_text()))


class Keyed(Counter):
    def __init__(self, token):
        super().__init__(n=len(token))


class Doubling(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


class Wordy(Counter):
    observation_space = gym.spaces.Dict(count=Discrete(9), note=gym.spaces.Text(5))


class FarBounds(Counter):
    """Best at 17."""

    action_space = Box(10, 20, (1,))

    def pay(self, action):
        return -abs(float(action[0]) - 17)


class SpaceDice(Counter):
    def observe(self):
        return self.observation_space.sample() / 1e6


class Echo(Counter):
    """Pays the action."""

    action_space = Discrete(10)

    def pay(self, action):
        return action


def limited():
    return gym.wrappers.TimeLimit(Counter(n=99), 5)


class Lives(Counter):
    """3 lives, 2 steps a life, 10 points a step."""

    def __init__(self):
        super().__init__(n=6)

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], {"lives": 3}

    def step(self, action):
        obs, _, *flags, _ = super().step(action)
        return obs, 10, *flags, {"lives": 3 - self.count // 2}


class Telling(Counter):
    """Reuses one info dict, and has a key that only the last step gives."""

    info = None

    def step(self, action):
        *rest, _ = super().step(action)
        self.info = self.info or {"deep": {}}
        self.info["deep"]["count"] = np.array([self.count])
        self.info["won"] = True if self.count == self.n else None
        return *rest, self.info


class Untidy(Counter):
    """Counter(3) with every value in an odd but valid form, and a spoilt action."""

    action_space = Box(-1, 1, (2,))

    def step(self, action):
        action[:] = 99
        obs, _, terminated, _, _ = super().step(action)
        return [int(obs[0])], np.ones(1, np.float16), np.array([terminated]), 0, None


class OldReset(Counter):
    def reset(self):
        return self.observe()


class Masked(Counter):
    """Masks alternate 1010 and 0101. A forbidden action pays 100, and 2 and 3 pay 1."""

    action_space = Discrete(4)

    def __init__(self, by="info"):
        super().__init__(n=4)
        self.mask = np.zeros(4, np.int8)
        self.info = {"action_mask": self.mask} if by == "info" else {}
        if by == "method":
            self.action_masks = lambda: self.mask.astype(bool).tolist()

    def observe(self):
        self.mask[:] = np.roll([1, 0, 1, 0], self.count)
        return np.zeros(1)

    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0], self.info

    def step(self, action):
        reward = action // 2 if self.mask[action] else 100
        obs, _, *flags, _ = super().step(action)
        return obs, reward, *flags, self.info


class Uneven(Counter):
    """Copies take turns to be Counter(3) and Counter(5)."""

    made = 0

    def __init__(self, ends="terminated"):
        super().__init__(3 + Uneven.made % 2 * 2, ends)
        Uneven.made += 1


class LitPixel(Counter):
    def __init__(self, shape, at):
        super().__init__()
        self.observation_space, self.at = Box(0, 255, shape, np.uint8), tuple(at)

    def observe(self):
        image = np.zeros(self.observation_space.shape, np.uint8)
        image[self.at] = 255
        return image


class Importing(Counter):
    def pay(self, action):
        return "torch" in sys.modules


class Walk(gym.Env, gym.utils.EzPickle):
    """Its state matters, and its own way of pickling would drop it."""

    observation_space = Box(-99, 99, (2,))
    action_space = Discrete(2)

    def __init__(self, sleep=0.0):
        gym.utils.EzPickle.__init__(self)
        self.sleep, self.place = sleep, {"x": 0.0}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place["x"] = self.np_random.normal()
        return [self.place["x"], 0], {}

    def step(self, action):
        time.sleep(self.sleep)
        self.place["x"] += action - 0.5 + self.np_random.normal() / 4
        x = self.place["x"]
        return [x, random.random() + np.random.rand()], -abs(x), abs(x) > 3, abs(x) < 0.05, {}


class Locked(Walk):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


SIMULATOR = {"x": 0.0}


class Outside(Walk):
    """Its state lives where no pickle of it looks."""

    place = property(lambda self: SIMULATOR, lambda self, value: None)
