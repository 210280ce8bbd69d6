"""Finding the user's code: `module:Name` or `path/to/file.py:Name`."""

import hashlib
import importlib
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rlexp.envs.imports import with_local_imports
from rlexp.errors import Refusal, as_failure, suggest
from rlexp.processes.quick_exit import cancel_quick_exit

_LIBRARY = re.compile(r"(rlexp|gymnasium|ale_py)(\.(?!py$)|$)")  # Their versions are recorded.


def absolute(reference: str) -> str:
    """The same reference, good from any working directory."""
    source, colon, name = reference.rpartition(":")
    if source.endswith(".py"):
        return f"{Path(source).expanduser().resolve()}{colon}{name}"
    return reference


class Loader:
    """Runs the user's files afresh, so that neither edits nor module state linger between runs,
    and two envs may each have their own `params.py` beside them."""

    _latest: Loader | None = None

    def __init__(self) -> None:
        if Loader._latest:
            Loader._latest._forget()
        Loader._latest = self
        self._named: dict[str, ModuleType] = {}
        self._folders: list[Path] = []
        self._added_paths: list[str] = []
        self._already_imported = set(sys.modules)

    def module(self, source: str, key: str) -> ModuleType:
        if source not in self._named:
            cancel_quick_exit()
            is_file = source.endswith(".py")
            self._folders.append(folder := _folder_of(source))
            if str(folder) not in sys.path:
                sys.path.append(str(folder))  # Last, so that it shadows no installed package.
                self._added_paths.append(str(folder))
            self._named[source] = _run_file(Path(source), key) if is_file else _import(source, key)
        return self._named[source]

    def source_hash(self) -> str | None:
        return self.hash_of(list(self._named))

    def hash_of(self, sources: list[str]) -> str | None:
        """Of these modules, and of the files beside them that they import."""
        files: set[Path] = set()
        for source in sources:
            if not _LIBRARY.match(source) and (file := self._named[source].__file__):
                files |= with_local_imports(Path(file), _folder_of(source))
        contents = sorted({file.read_bytes() for file in files})
        return hashlib.sha256(b"".join(contents)).hexdigest()[:12] if contents else None

    def attribute(self, reference: str, key: str) -> Any:
        source, _, name = reference.rpartition(":")
        if not source:
            raise Refusal(f"{key}: write {reference} as module:Name or path/to/file.py:Name.")
        module = self.module(source, key)
        if not callable(found := getattr(module, name, None)):
            hint = suggest(name, dir(module))
            raise Refusal(f"{key}: {source} has no class or function named {name}.{hint}")
        return found

    def _local_modules(self) -> dict[str, ModuleType]:
        """Those that lie directly in a user's folder, unlike a virtual environment's inside it."""
        local = {}
        for name in set(sys.modules) - self._already_imported if self._folders else ():
            file, top = getattr(sys.modules[name], "__file__", None), name.partition(".")[0]
            homes = [folder / entry for folder in self._folders for entry in (top, f"{top}.py")]
            is_source = isinstance(file, str) and file.endswith(".py") and top != "rlexp"
            if is_source and any(Path(str(file)).is_relative_to(home) for home in homes):
                local[name] = sys.modules[name]
        return local

    def _forget(self) -> None:
        for name in self._local_modules():
            del sys.modules[name]
        sys.path[:] = [path for path in sys.path if path not in self._added_paths]
        importlib.invalidate_caches()


def load_own(reference: str, key: str) -> tuple[Any, str | None]:
    """A network's class or an objective, found beside the current env, and its source's hash."""
    loader = Loader._latest or Loader()
    try:
        found = loader.attribute(reference, key)
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        raise as_failure(error, f"loading {key}={reference}") from None
    return found, loader.hash_of([reference.rpartition(":")[0]])


def _folder_of(source: str) -> Path:
    return Path(source).parent if source.endswith(".py") else Path.cwd()


def _import(name: str, key: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise Refusal(f"{key}: {name} is neither a module name nor a .py file.")
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise Refusal(f"{key}: importing {name} failed: {error}.") from None


def _run_file(path: Path, key: str) -> ModuleType:
    if not path.is_file():
        raise Refusal(f"{key}: there is no file {path}.")
    # The name is the same in every process, and is no installed module's.
    module = ModuleType(f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
