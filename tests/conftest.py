import os

import pytest
from hypothesis import settings

settings.register_profile("quick", deadline=None, derandomize=True, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def apart_from_the_users_things(tmp_path, monkeypatch):
    """No test writes to the checkout, or finds a W&B login."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "no-netrc"))
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "wandb-home"))
