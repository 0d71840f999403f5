"""How kernels are compiled, and how their machine code is cached.

numba notices an edit only in a function's own file, though the machine code holds its callees too. It
names a cache file after the function, so ours carry a digest of the processor, of the function's whole
folder and of this one.
"""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import binding  # type: ignore[import-untyped]
from numba.core import event

if sys.platform != "win32":
    import fcntl


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@cache
def _source(folder: Path) -> str:
    files = (path for home in (Path(__file__).parent, folder) for path in sorted(home.glob("*.py")))
    return _digest(*(path.read_bytes() for path in files))


_PROCESSOR = _digest(
    binding.get_process_triple(),
    binding.get_host_cpu_name(),
    numba.config.CPU_NAME,
    numba.config.CPU_FEATURES,
)


def kernel[F: Callable[..., Any]](function: F, **options: Any) -> F:
    """Compile on first use and cache on disk. A kernel allocates nothing: its caller owns the arrays.

    Without reference counts (`_nrt`) a slice is free. numba has no public switch for that.
    """
    if (folder := Path(function.__code__.co_filename).parent).name != "kernels":
        raise TypeError(f"Edits to {function.__module__} would go unseen. Move the kernel to kernels/.")
    function.__qualname__ += f"_{_source(folder)}_{_PROCESSOR}"
    fast = {"reassoc", "contract", "nsz", "arcp"}  # NaN and infinity keep their meaning
    options = {"fastmath": fast, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True} | options
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written, so each process compiles for itself
        compiled = numba.njit(**options)(function)
    # Otherwise a kernel is compiled again for each constant that another one passes to it.
    template = compiled.get_call_template
    compiled.get_call_template = lambda given, named: template(
        tuple(map(numba.types.unliteral, given)), named
    )
    return cast(F, compiled)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """A kernel for other kernels' inner loops, where passing arrays would cost more than the work."""
    return kernel(function, forceinline=True, no_cpython_wrapper=True)


def composed[F: Callable[..., Any]](function: F) -> F:
    """A kernel that mostly calls others. Its callers take in its source, so those are not compiled twice."""
    return kernel(function, inline="always")


def exact[F: Callable[..., Any]](function: F) -> F:
    """A kernel that rounds alike on every processor."""
    return kernel(function, fastmath=False)


class _CacheGuard(event.Listener):  # type: ignore[misc]
    """Locks our cache folder while numba saves a kernel, and clears out what older sources left there.

    Two processes that save at once can give two signatures one file. numba saves between the end of a
    compilation and the release of its compiler's lock, so nobody waits for a compilation.
    """

    def __init__(self) -> None:
        self._held = contextlib.ExitStack()

    def on_start(self, started: Any) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        self._held.close()
        if ended.kind != "numba:compile":
            return
        compiled = ended.data["dispatcher"]
        if _PROCESSOR in compiled.py_func.__qualname__ and (folder := compiled.stats.cache_path):
            source = _source(Path(compiled.py_func.__code__.co_filename).parent)
            with contextlib.suppress(OSError):  # some file systems have no locks
                lock = self._held.enter_context(Path(folder, "kernels.lock").open("a"))  # noqa: SIM115
                if sys.platform != "win32":
                    fcntl.flock(lock, fcntl.LOCK_EX)
                for path in Path(folder).glob("*.nb[ic]"):
                    if source not in path.name:
                        path.unlink()


_guard = _CacheGuard()
event.register("numba:compile", _guard)
event.register("numba:compiler_lock", _guard)
