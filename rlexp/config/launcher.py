"""The `launcher.*` keys: where a sweep's runs are carried out."""

import re
from dataclasses import dataclass, field, fields
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, StrictBool

from rlexp.config.values import AnyCase, Count, Positive, Text, Whole
from rlexp.errors import Refusal


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("input should be one line of text")
    return text


Line = Annotated[Text, AfterValidator(_one_line)]
Lines = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]

_LOCAL_KEYS = ("name", "parallel")
_SECRET = re.compile(r"""(\w*(?:_KEY|TOKEN|SECRET|PASSWORD))=["']?[^\s"'$`]""")
# rlexp depends on its own values of these sbatch options.
_RESERVED = {
    "array": "launcher.parallel",
    "cpus-per-task": "launcher.cpus_per_task",
    "dependency": "launcher.dependency",
    "signal": "launcher.signal_delay_s",
    "time": "launcher.timeout_min",
} | dict.fromkeys(("nodes", "ntasks", "ntasks-per-node", "output", "error", "chdir", "wait"), "")


@dataclass(frozen=True)
class Launcher:
    name: Annotated[Literal["local", "slurm"], AnyCase] = "local"
    parallel: Count | None = None

    # The rest is for SLURM.
    runs_per_job: Count = 1
    wait: bool = False
    timeout_min: Count = 60
    signal_delay_s: Count | None = None
    max_num_timeout: Whole = 50
    cpus_per_task: Count | None = None
    mem_gb: Positive | None = None
    setup: Lines = ()
    teardown: Lines = ()
    srun_args: Lines = ()
    python: Line | None = None
    additional_parameters: dict[str, StrictBool | Line] = field(default_factory=dict)

    # Each of these is the sbatch option of that name.
    partition: Line | None = None
    account: Line | None = None
    qos: Line | None = None
    job_name: Line | None = None
    comment: Line | None = None
    gpus_per_node: Line | None = None
    gpus_per_task: Line | None = None
    gres: Line | None = None
    mem_per_cpu: Line | None = None
    mem_per_gpu: Line | None = None
    constraint: Line | None = None
    nodelist: Line | None = None
    exclude: Line | None = None
    exclusive: StrictBool | Line = False
    dependency: Line | None = None
    mail_type: Line | None = None
    mail_user: Line | None = None
    wckey: Line | None = None

    @property
    def warning_seconds(self) -> int:
        """How long before its time limit a job is told to save."""
        return self.signal_delay_s or min(90, self.timeout_min * 15)


_NAMES = [each.name for each in fields(Launcher)]
SBATCH_OPTIONS = _NAMES[_NAMES.index("partition") :]


def check_launcher(launcher: Launcher) -> None:
    plain = Launcher()
    for name in _NAMES if launcher.name == "local" else ():
        if name not in _LOCAL_KEYS and getattr(launcher, name) != getattr(plain, name):
            raise Refusal(f"launcher.{name} would have no effect: it needs launcher=slurm.")
    if launcher.warning_seconds >= launcher.timeout_min * 60:
        raise Refusal(
            f"launcher.signal_delay_s={launcher.signal_delay_s} leaves no time to train "
            f"within launcher.timeout_min={launcher.timeout_min}."
        )
    for key in launcher.additional_parameters:
        if not re.fullmatch(r"[a-z][a-z_-]+", key):
            raise Refusal(f"launcher.additional_parameters: {key!r} is not a long sbatch option.")
        if (own := _RESERVED.get(key.replace("_", "-"))) is not None:
            hint = f" Set {own}." if own else ""
            raise Refusal(f"launcher.additional_parameters.{key} is set by rlexp.{hint}")
    if secret := _SECRET.search("\n".join(launcher.setup + launcher.teardown)):
        raise Refusal(
            f"launcher.setup and teardown are saved with the runs, so they cannot hold "
            f"{secret[1]}. Export it before submitting: jobs inherit the environment."
        )
