"""Finding the user's code: `module:Name` or `path/to/file.py:Name`."""

import hashlib
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rlexp.errors import Refusal, suggest


def absolute(reference: str) -> str:
    """The same reference, good from any working directory."""
    source, colon, name = reference.rpartition(":")
    if source.endswith(".py"):
        return f"{Path(source).expanduser().resolve()}{colon}{name}"
    return reference


class Loader:
    """Runs each file once. A new loader runs it afresh, so edits and module state do not linger."""

    def __init__(self) -> None:
        self._files: dict[str, ModuleType] = {}

    def module(self, source: str, key: str) -> ModuleType:
        if not source.endswith(".py"):
            return _import(source, key)
        if source not in self._files:
            self._files[source] = _run_file(Path(source), key)
        return self._files[source]

    def attribute(self, reference: str, key: str) -> Any:
        source, _, name = reference.rpartition(":")
        if not source:
            raise Refusal(f"{key}: write {reference} as module:Name or path/to/file.py:Name.")
        module = self.module(source, key)
        if not callable(found := getattr(module, name, None)):
            hint = suggest(name, dir(module))
            raise Refusal(f"{key}: {source} has no class or function named {name}.{hint}")
        return found


def _import(name: str, key: str) -> ModuleType:
    # As under `python -m`, though last, so that it cannot shadow an installed package.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    if not all(part.isidentifier() for part in name.split(".")):
        raise Refusal(f"{key}: {name} is neither a module name nor a .py file.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise Refusal(f"{key}: importing {name} failed: {error}.") from None


def _run_file(path: Path, key: str) -> ModuleType:
    if not path.is_file():
        raise Refusal(f"{key}: there is no file {path}.")
    if (folder := str(path.parent)) not in sys.path:
        sys.path.append(folder)  # For the modules beside it.
    # The name is the same in every process, and is no installed module's.
    module = ModuleType(f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
