"""Whether there is a W&B login, found as the client would. Asking it would cost runs a second."""

import configparser
import netrc
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

# The client's default, and the name under which earlier versions stored a login to it.
_CLOUD_HOSTS = {"api.forge.coreweave.com", "api.wandb.ai"}


def logged_in() -> bool:
    if _setting("api_key") or _setting("identity_token_file"):
        return True
    with suppress(OSError, ValueError, RuntimeError, netrc.NetrcParseError):
        url = _setting("base_url")
        hosts = {urlsplit(url).netloc} if url else _CLOUD_HOSTS
        if hosts & _CLOUD_HOSTS:
            hosts = _CLOUD_HOSTS
        stored = netrc.netrc(Path(os.environ.get("NETRC") or "~/.netrc").expanduser())
        return not hosts.isdisjoint(stored.hosts)
    return False


def effective_mode(requested: str) -> str:
    """`online`, `offline` or `disabled`. Nothing is sent, and nothing is asked, without a login."""
    mode = (_setting("mode") or "auto") if requested == "auto" else requested
    if mode in ("offline", "dryrun"):
        return "offline"
    if mode not in ("auto", "online", "run", "shared"):
        return "disabled"
    if logged_in():
        return "online"
    return "disabled" if mode == "auto" else "offline"


def _setting(name: str) -> str | None:
    """From the environment, or the files that `wandb login --host` and `wandb offline` write."""
    files = configparser.ConfigParser(interpolation=None)
    with suppress(ValueError, RuntimeError, configparser.Error):
        home = Path(os.environ.get("WANDB_CONFIG_DIR") or "~/.config/wandb").expanduser()
        files.read([home / "settings", "wandb/settings", ".wandb/settings"])
    return os.environ.get(f"WANDB_{name.upper()}") or files.get("default", name, fallback=None)
