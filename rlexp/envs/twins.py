"""Compiled twins of Gymnasium's classic-control envs: their dynamics, one copy at a time.

Each `*_step` advances a float64 state in place and returns (reward, terminated). Actions are
the policy's own: an index, or a number for which ±1 spans the env's bounds.
"""

import math
from math import cos, pi, sin

from rlexp.arrays import Array
from rlexp.compiled import inner

CART_POLE, ACROBOT, MOUNTAIN_CAR, MOUNTAIN_CAR_CONTINUOUS, PENDULUM = range(5)

# Each id's twin, and the box from which its first state is drawn uniformly.
TWINS = {
    "CartPole-v1": (CART_POLE, [-0.05] * 4, [0.05] * 4),
    "Acrobot-v1": (ACROBOT, [-0.1] * 4, [0.1] * 4),
    "MountainCar-v0": (MOUNTAIN_CAR, [-0.6, 0.0], [-0.4, 0.0]),
    "MountainCarContinuous-v0": (MOUNTAIN_CAR_CONTINUOUS, [-0.6, 0.0], [-0.4, 0.0]),
    "Pendulum-v1": (PENDULUM, [-pi, -1.0], [pi, 1.0]),
}

Quad = tuple[float, float, float, float]


@inner
def advance(twin: int, state: Array, action: float) -> tuple[float, bool]:
    if twin == CART_POLE:
        return _cart_pole_step(state, action)
    if twin == ACROBOT:
        return _acrobot_step(state, action)
    if twin == MOUNTAIN_CAR:
        return -1.0, _drive(state, (action - 1.0) * 0.001, 0.5)
    if twin == MOUNTAIN_CAR_CONTINUOUS:
        force = _within(action, 1.0)
        arrived = _drive(state, force * 0.0015, 0.45)
        return 100.0 * arrived - 0.1 * force * force, arrived
    return _pendulum_step(state, action)


@inner
def observe(twin: int, state: Array, obs: Array) -> None:
    """The state's angles as cosine and sine, then the rest as it is."""
    angles = 2 if twin == ACROBOT else 1 if twin == PENDULUM else 0
    for i in range(angles):
        obs[2 * i], obs[2 * i + 1] = cos(state[i]), sin(state[i])
    for i in range(angles, len(state)):
        obs[angles + i] = state[i]


@inner
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@inner
def _wrapped(angle: float) -> float:
    return angle - math.tau * math.floor(angle / math.tau + 0.5)


@inner
def _cart_pole_step(state: Array, action: float) -> tuple[float, bool]:
    pole_mass, mass, half_length, dt = 0.1, 1.1, 0.5, 0.02
    sine, cosine, spin = sin(state[2]), cos(state[2]), state[3]
    push = (20.0 * action - 10.0 + pole_mass * half_length * spin * spin * sine) / mass
    inertia = half_length * (4.0 / 3.0 - pole_mass * cosine * cosine / mass)
    angular = (9.8 * sine - cosine * push) / inertia
    linear = push - pole_mass * half_length * angular * cosine / mass
    state[0] += dt * state[1]
    state[1] += dt * linear
    state[2] += dt * spin
    state[3] += dt * angular
    return 1.0, abs(state[0]) > 2.4 or abs(state[2]) > math.tau / 30


@inner
def _acrobot_rates(state: Array, rates: Quad, dt: float, torque: float) -> Quad:
    """The derivative at `state + dt * rates`. Both links have unit mass, length and inertia."""
    upper, lower = state[0] + dt * rates[0], state[1] + dt * rates[1]
    upper_spin, lower_spin = state[2] + dt * rates[2], state[3] + dt * rates[3]
    sine, cosine = sin(lower), cos(lower)
    inertia, coupling = 3.5 + cosine, 1.25 + 0.5 * cosine
    lower_load = 4.9 * sin(upper + lower)
    coriolis = sine * lower_spin * (0.5 * lower_spin + upper_spin)
    upper_load = 14.7 * sin(upper) + lower_load - coriolis
    drive = torque + coupling / inertia * upper_load - 0.5 * sine * upper_spin**2 - lower_load
    lower_rate = drive / (1.25 - coupling * coupling / inertia)
    return upper_spin, lower_spin, -(coupling * lower_rate + upper_load) / inertia, lower_rate


@inner
def _acrobot_step(state: Array, action: float) -> tuple[float, bool]:
    dt, torque = 0.2, action - 1.0
    k1 = _acrobot_rates(state, (0.0, 0.0, 0.0, 0.0), 0.0, torque)
    k2 = _acrobot_rates(state, k1, dt / 2, torque)
    k3 = _acrobot_rates(state, k2, dt / 2, torque)
    k4 = _acrobot_rates(state, k3, dt, torque)
    for i in range(4):
        state[i] += dt / 6 * (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i])
    state[0], state[1] = _wrapped(state[0]), _wrapped(state[1])
    state[2], state[3] = _within(state[2], 4 * pi), _within(state[3], 9 * pi)
    swung_up = -cos(state[0]) - cos(state[0] + state[1]) > 1.0
    return swung_up - 1.0, swung_up


@inner
def _drive(state: Array, thrust: float, goal: float) -> bool:
    """Move either mountain car, and say whether it has arrived."""
    velocity = _within(state[1] + thrust - 0.0025 * cos(3 * state[0]), 0.07)
    state[0] = min(max(state[0] + velocity, -1.2), 0.6)
    state[1] = max(velocity, 0.0) if state[0] == -1.2 else velocity
    return state[0] >= goal and state[1] >= 0.0


@inner
def _pendulum_step(state: Array, action: float) -> tuple[float, bool]:
    dt, torque = 0.05, 2.0 * _within(action, 1.0)
    cost = _wrapped(state[0]) ** 2 + 0.1 * state[1] ** 2 + 0.001 * torque**2
    state[1] = _within(state[1] + dt * (15.0 * sin(state[0]) + 3.0 * torque), 8.0)
    state[0] += dt * state[1]
    return -cost, False
