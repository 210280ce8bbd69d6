"""Hydra's side of the edge: composing presets and overrides into plain containers."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from string import Template
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.sources_registry import SourcesRegistry
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlexp.config.convert import from_tree, to_tree
from rlexp.config.files import FileConfigSource
from rlexp.config.schema import Config, Tree
from rlexp.errors import Refusal, suggest

CONFIG_PATH = "pkg://rlexp.conf"
_SHELL_KEYS = {"setup", "teardown"}

# Untyped, so that the schema alone judges values: OmegaConf would refuse 1e6 as a whole number.
ConfigStore.instance().store("rlexp_defaults", to_tree(Config()), provider="rlexp")


@contextmanager
def composing() -> Iterator[None]:
    """Within this Hydra reads files as people save them, and its errors become refusals."""
    Plugins.instance()  # Registers the stock sources.
    sources = SourcesRegistry.instance().types
    stock, sources["file"] = sources["file"], FileConfigSource
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        if not error.options:
            raise Refusal(_short(error)) from None
        hint = suggest(name, error.options) or f" Choose from {', '.join(error.options)}."
        if group == "env" and re.search(r"-v\d+$|:", name):
            hint = f" For an env that has no preset, write env.id={name}."
        raise Refusal(f"{group}={name} is not a preset.{hint}") from None
    except OverrideParseException as error:
        raise Refusal(f"Cannot read the override {error.override.lstrip('+')}") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise Refusal(_short(error)) from None
    finally:
        sources["file"] = stock


def _short(error: BaseException) -> str:
    text = str(error) or str(error.__cause__)
    if text.startswith(("Ambiguous value", "Sweep parameters")):
        override = text.splitlines()[0].partition("'")[2].rpartition("'")[0].lstrip("+")
        return f"{override} has several values. Use `rlexp sweep`, or write a list as [a,b]."
    key = getattr(error, "full_key", None)
    return f"{key}: " * bool(key) + text.strip().splitlines()[0]


def compose(overrides: Sequence[str], config_dirs: Sequence[str] = ()) -> Config:
    """Leaves Hydra's global state alone, so it works inside another Hydra app too."""
    with composing():
        loader = _loader(config_dirs)
        return typed(plain(loader.load_configuration("config", list(overrides), RunMode.RUN)))


def help_text(overrides: Sequence[str], config_dirs: Sequence[str]) -> str:
    """As Hydra's, which takes seconds because it copies every stored config for each group."""
    with composing():
        loader = _loader(config_dirs)
        composed = loader.load_configuration("config", list(overrides), RunMode.RUN)
        options = loader.repository.get_group_options
        groups = {group: options(group) for group in options("", ObjectType.GROUP)}
    listed = [f"{group}: {', '.join(names)}\n" for group, names in groups.items() if names]
    return Template(composed.hydra.help.template).safe_substitute(
        APP_CONFIG_GROUPS="".join(line for line in listed if not line.startswith("hydra:")),
        CONFIG=OmegaConf.to_yaml(plain(composed)),
    )


def _loader(config_dirs: Sequence[str]) -> ConfigLoaderImpl:
    setup_globals()
    search_path = create_config_search_path(CONFIG_PATH)
    for folder in config_dirs:
        search_path.prepend("user", f"file://{folder}", SearchPathQuery(provider="schema"))
    return ConfigLoaderImpl(search_path)


def plain(composed: DictConfig) -> Tree:
    """With interpolations still in it."""
    tree: Any = OmegaConf.to_container(composed)
    tree.pop("hydra", None)
    return tree


def typed(tree: Tree) -> Config:
    if "${" in str(tree):
        # The env's arguments may name secrets, which are looked up only when it is made.
        guarded = {key: _guard(value) if key == "env" else value for key, value in tree.items()}
        if isinstance(launcher := tree.get("launcher"), dict):
            shell = {key: _for_shell(launcher[key]) for key in launcher.keys() & _SHELL_KEYS}
            guarded["launcher"] = launcher | shell
        resolved: Any = OmegaConf.to_container(OmegaConf.create(guarded), resolve=True)
        tree = resolved
    return from_tree(tree)


def _for_shell(lines: Any) -> Any:
    """`${NAME}` is left to the job's shell, so that no secret is written into its script."""
    if isinstance(lines, list):
        return [_for_shell(line) for line in lines]
    if isinstance(lines, str):
        lines = re.sub(
            r"\$\{oc\.env:\s*(\w+)\s*(,)?", lambda m: "${" + m[1] + ":-" * bool(m[2]), lines
        )
        return re.sub(r"\\?\$\{", r"\\${", lines)
    return lines


def _guard(node: Any, in_kwargs: bool = False) -> Any:
    if isinstance(node, dict):
        return {key: _guard(value, in_kwargs or key == "kwargs") for key, value in node.items()}
    if isinstance(node, list):
        return [_guard(item, in_kwargs) for item in node]
    if in_kwargs and isinstance(node, str):
        return node.replace("${oc.env:", r"\${oc.env:")
    return node
