import os
import signal

import pytest
from hypothesis import settings
from numba._dispatcher import compute_fingerprint as fingerprint

from rlexp import compiled

settings.register_profile("quick", deadline=None, derandomize=True, database=None, max_examples=60)
settings.load_profile("quick")

# A script's background job ignores SIGINT, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def apart_from_the_users_things(tmp_path, monkeypatch):
    """No test writes to the checkout, or finds a W&B login."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "no-netrc"))
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb-home"))


@pytest.fixture(autouse=True)
def settled_kernels_get_the_types_they_settled_on(monkeypatch):
    """Machine code would quietly misread any others."""
    machine_code = compiled._machine_code

    def checked(kernel, first_args):
        code, only = machine_code(kernel, first_args), {}

        def run(*args):
            assert only.setdefault("types", types := fingerprint(args)) == types, kernel
            return code(*args)

        return run

    monkeypatch.setattr(compiled, "_machine_code", checked)


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="also run the cases marked thorough")


def pytest_collection_modifyitems(config, items):
    def is_thorough(item):
        mark = item.get_closest_marker("thorough")
        return mark and (not mark.args or any(word in item.name for word in mark.args))

    if not config.getoption("thorough"):
        config.hook.pytest_deselected(items=list(filter(is_thorough, items)))
        items[:] = [item for item in items if not is_thorough(item)]
