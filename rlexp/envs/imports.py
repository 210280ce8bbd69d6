"""Which of the user's files a file imports, read from its text.

What Python has loaded would not do: that depends on what the calling program imported first.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def with_local_imports(file: Path, folder: Path) -> set[Path]:
    """The file, and all under `folder` that it imports, directly or not."""
    found, waiting = {file}, [file]
    while waiting:
        new = {path for path in _candidates(waiting.pop(), folder) if path.is_file()} - found
        found |= new
        waiting += new
    return found


def _candidates(file: Path, folder: Path) -> Iterator[Path]:
    if not file.is_relative_to(folder) or "site-packages" in file.relative_to(folder).parts:
        return
    with suppress(SyntaxError, ValueError):  # Importing it will say what is wrong.
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
                for alias in node.names:
                    path = file.joinpath(*[".."] * level).resolve() if level else folder
                    for part in filter(None, f"{package}.{alias.name}".split(".")):
                        if part == "rlexp":  # Its version is recorded.
                            break
                        path /= part
                        yield from (path.with_name(f"{part}.py"), path / "__init__.py")
