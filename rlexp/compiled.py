"""How rlexp uses Numba, so that one function can serve both as machine code and as Python.

A `NamedTuple` whose methods are `@jit` kernels can be called from compiled code and from Python
alike. A kernel that is written against such methods runs compiled when all its arguments are
such tuples, and through its `py_func` when one is an ordinary object (a Gymnasium batch, torch).

No kernel uses `fastmath`: results must not depend on where the compiler inlined a call.
"""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import MethodType
from typing import Any, cast

import numba
import platformdirs
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.core.types.containers import BaseNamedTuple
from numba.extending import intrinsic, overload, overload_method

# Kernels allocate nothing, so they need none of Numba's reference counting.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CONSTANTS_FOR_KERNELS = "collect/rollout.py", "envs/notes.py"  # Files with no kernel of their own.


def _cache_dir() -> str:
    """A folder named after every kernel's source: Numba misses edits to another file's callee."""
    digest, package = hashlib.sha256(), Path(__file__).parent
    for path in sorted(package.rglob("*.py")):
        source = path.read_bytes()
        is_kernels = b"numba" in source or b"rlexp.compiled" in source
        if is_kernels or path.relative_to(package).as_posix() in _CONSTANTS_FOR_KERNELS:
            digest.update(source)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("rlexp")
    return str(Path(root, digest.hexdigest()[:16]))


_CACHE_DIR = _cache_dir()


class _RaceFreeFiles(IndexDataCacheFile):
    """Numba numbers a kernel's files as it goes. Two processes that compile it for different types
    at once can take the same number, and one's code then runs on the other's arguments."""

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(int(hashlib.sha256(repr(key).encode()).hexdigest()[:16], 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _QuickCache(FunctionCache):
    """Numba would first import all that it can compile. Loading needs only its runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def jit[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel that Python calls, and keep the machine code on disk."""
    users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_DIR
    try:
        kernel = numba.njit(cache=True, **OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_own
    kernel._cache.__class__ = _QuickCache
    kernel._cache._cache_file.__class__ = _RaceFreeFiles
    return kernel


def inner[F: Callable[..., Any]](function: F) -> F:
    """Let kernels call this function. From Python it stays the plain function."""
    overload(function, jit_options=OPTIONS, strict=False)(lambda *args: function)
    return function


def inlined[F: Callable[..., Any]](function: F) -> F:
    """`inner`, for a function of one sample: passing its arrays would cost more than its work."""
    options = OPTIONS | {"forceinline": True}
    overload(function, jit_options=options, strict=False)(lambda *args: function)
    return function


def interpreted[F: Callable[..., Any]](kernel: F) -> F:
    """The Python that a `@jit` kernel was compiled from."""
    return kernel.py_func  # type: ignore[attr-defined]


def settled[F: Callable[..., Any]](call: F) -> F:
    """For a caller whose arguments keep their types, which are then worked out only once.

    For a nest of tuples that takes as long as a small batch does. Plain functions stay as they are.
    """
    kernel = getattr(call, "__func__", call)
    if not isinstance(kernel, Dispatcher):
        return call
    code = None

    def run(*args: Any) -> Any:
        nonlocal code
        code = code or _machine_code(kernel, args)
        return code(*args)

    return cast(F, MethodType(run, call.__self__) if isinstance(call, MethodType) else run)


def _machine_code(kernel: Any, args: tuple[Any, ...]) -> Callable[..., Any]:
    """It does not check what it is given."""
    signature = tuple(map(numba.typeof, args))
    if signature not in kernel.overloads:
        kernel.compile(signature)
    return kernel.overloads[signature].entry_point


def expose_methods(*names: str) -> None:
    """Let kernels call the `@jit` methods of these names on any NamedTuple."""
    for name in names:
        _expose_method(name)


def _expose_method(name: str) -> None:
    @overload_method(BaseNamedTuple, name, jit_options=OPTIONS)
    def find(self: Any, *args: Any) -> Any:
        kernel = getattr(self.instance_class, name)

        def call(self: Any, *args: Any) -> Any:
            return kernel(self, *args)

        call.__qualname__ = f"call_{name}"  # Symbols in cached code are told apart by name.
        return call


class CompileTimer(event.Listener):
    """Adds up the time spent compiling or loading kernels, and says when compiling begins."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce, self._announced = announce, False
        self._busy = event.TimingListener()

    @property
    def seconds(self) -> float:
        return self._busy.duration if self._busy.done else 0.0

    @contextmanager
    def listening(self) -> Iterator[None]:
        with (
            event.install_listener("numba:compile", self),
            event.install_listener("numba:compiler_lock", self._busy),
        ):
            yield

    def on_start(self, started: Any) -> None:
        if not self._announced and started.data["dispatcher"].__module__.startswith("rlexp."):
            self._announced = True
            self._announce("Compiling rlexp's kernels for this CPU. This happens once.")

    def on_end(self, ended: Any) -> None:
        pass


def seconds() -> float:
    """A monotonic clock that kernels can read too."""
    return time.perf_counter()


@intrinsic
def _clock_gettime(typing_context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        long, int32, double = ir.IntType(64), ir.IntType(32), ir.DoubleType()
        timespec = cgutils.alloca_once(builder, ir.LiteralStructType([long, long]))
        prototype = ir.FunctionType(int32, [int32, timespec.type])
        function = cgutils.get_or_insert_function(builder.module, prototype, "clock_gettime")
        builder.call(function, [int32(time.CLOCK_MONOTONIC), timespec])
        now = builder.load(timespec)
        whole, nanos = (builder.sitofp(builder.extract_value(now, i), double) for i in (0, 1))
        return builder.fadd(whole, builder.fmul(nanos, double(1e-9)))

    return types.float64(), emit


@overload(seconds, jit_options=OPTIONS, strict=False)
def _compiled_seconds() -> Any:
    return lambda: _clock_gettime()
