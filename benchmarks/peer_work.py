"""The work on which rlexp is timed beside its peers."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Job:
    """Every side is given all of this."""

    env: str
    num_envs: int
    steps_per_update: int
    minibatch_size: int
    epochs: int
    steps: int  # Whole updates, so that no side rounds.
    algo: str = "ppo"
    network: str = "mlp"
    width: int = 64  # Of two tanh layers in the actor, and two in the critic.
    memory: int = 128
    device: str = "cpu"
    seeds: int = 1
    episodes: int = 10  # For the final evaluation.
    normalize: bool = False  # Observations and rewards. Only rejax is given this.
    lr: float = 3e-4
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip: float = 0.2
    entropy_coef: float = 0.0
    value_coef: float = 0.5
    max_grad_norm: float = 0.5

    def __str__(self):
        shape = f"{self.num_envs}×{self.steps_per_update}"
        shape += f", {self.minibatch_size}, {self.epochs}" * (self.algo == "ppo")
        notes = {
            self.algo.upper(): self.algo != "ppo",
            self.network.upper(): self.network == "lstm",
            f"width {self.width}": self.width != 64,
            f"{self.seeds} seeds": self.seeds > 1,
        }
        name = self.env.split("-")[0].removesuffix("NoFrameskip")
        return ", ".join([f"{name} {shape}", *(note for note in notes if notes[note])])


@dataclass(frozen=True)
class Contest:
    job: Job
    peers: tuple[str, ...]
    ours: tuple[str, ...]  # Each is a row, and overrides beyond the job's.
    cores: int = 1
    whole_process: bool = False


def design_shapes(env, steps):
    shapes = (4, 128, 128, 4), (1, 2048, 64, 10), (64, 32, 512, 4)
    return [Job(env, *shape, steps) for shape in shapes]


def a2c(env, steps):
    return Job(env, 8, 8, 64, 1, steps, algo="a2c", lr=7e-4)


CARTPOLE, LANDER, HALF_MILLION = "CartPole-v1", "LunarLander-v3", 245 * 2048
USUAL = design_shapes(CARTPOLE, HALF_MILLION)[0]
OTHER_SHAPES = [
    replace(USUAL, env="Acrobot-v1"),
    replace(USUAL, env="Pendulum-v1", normalize=True, gamma=0.9),
    Job("Acrobot-v1", 24, 50, 200, 3, 480_000, width=32),
    Job("Pendulum-v1", 256, 16, 1024, 5, 100 * 4096, width=128, normalize=True, gamma=0.9),
    Job(CARTPOLE, 4096, 8, 4096, 4, 16 * 32768),
    Job(CARTPOLE, 16, 128, 256, 4, 50 * 2048, width=256),
]
CHEETAH = Job("HalfCheetah-v5", 16, 128, 256, 4, 30 * 2048, episodes=2)
LSTM = Job(CARTPOLE, 8, 128, 256, 4, 8192, network="lstm")
PONG = Job("PongNoFrameskip-v4", 8, 128, 256, 4, 8192, network="cnn", episodes=0)
GAMES = "Pong", "Kangaroo", "Enduro"  # rlexp's speed depends on how much of the screen changes.
ON_GPU = {"device": "cuda", "steps": 40960}

TWIN, PLAIN = ("env.compiled=true",), ("env.compiled=false",)
TORCH, BASELINES = ("engine=torch env.compiled=false",), ("sb3", "sbx")
PARALLEL = "backend=async", "backend=runners", "algo=dppo"
SECTIONS = {
    "compiled": [Contest(job, ("rejax",), TWIN) for job in design_shapes(CARTPOLE, HALF_MILLION)],
    "shapes": [Contest(job, ("rejax",), TWIN) for job in OTHER_SHAPES],
    "process": [
        Contest(USUAL, ("rejax",), TWIN, whole_process=True),
        Contest(replace(USUAL, seeds=8), ("rejax",), TWIN, cores=2, whole_process=True),
    ],
    "gymnasium": [
        Contest(job, (*(BASELINES if job.algo == "ppo" else ("sb3",)), "bare env"), PLAIN)
        for env in (CARTPOLE, LANDER)
        for job in (*design_shapes(env, 16384), a2c(env, 16384))
    ],
    "mujoco": [
        Contest(
            CHEETAH, (*BASELINES, "rltools", "bare env", "bare env, no timers"), ("backend=sync",)
        )
    ],
    "two_cores": [
        Contest(
            CHEETAH,
            (*BASELINES, "rltools", "sample_factory"),
            ("backend=sync", *(f"{scheme} num_workers=2" for scheme in PARALLEL)),
            cores=2,
        )
    ],
    "torch": [
        *(Contest(job, ("sb3",), TORCH) for job in design_shapes(CARTPOLE, 16384)),
        Contest(LSTM, ("sb3",), TORCH),
    ],
    "atari": [Contest(replace(PONG, env=f"{g}NoFrameskip-v4"), ("sb3",), TORCH) for g in GAMES],
    "gpu": [
        Contest(replace(USUAL, **ON_GPU), ("sb3",), TORCH),
        Contest(replace(PONG, **ON_GPU), ("sb3, workers",), ("backend=async num_workers=8",), 9),
    ],
}
