"""A worker process that plays runs, so that one that crashes or hangs takes nothing else along."""

import atexit
import contextlib
import faulthandler
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import loky.backend

from sparse_bandit_envs import memory
from sparse_bandit_eval.running.runner import Played, Runner
from sparse_bandit_eval.store.identity import Parcel
from sparse_bandit_eval.store.outcome import accident
from sparse_bandit_eval.study.tasks import Task

_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# Its input closes when we end, however we end. A thread in the worker would wait for compiled code's GIL.
_GUARD = (
    "import os, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "signal.signal(signal.SIGTERM, signal.SIG_IGN); sys.stdin.read(); os.kill(int(sys.argv[1]), 9)"
)
_IDLE_SECONDS = 60


class Job(NamedTuple):
    key: str
    seed: int
    task: Task


class Sandbox:
    """Take one with `acquire`, and give it back with `release`."""

    _idle: deque[Sandbox] = deque()  # noqa: RUF012

    def __init__(self, surroundings: Any, folder: str) -> None:
        self._surroundings, self._sent = surroundings, set[str]()
        self._call, self._tainted = "", False  # the last call served, and whether users' code has run
        self._stack: str | None = None  # a file in which a run that times out leaves its traceback
        self._retirement: threading.Timer | None = None
        self.jobs: deque[Job] = deque()
        context = loky.backend.get_context("loky")  # it neither forks nor runs the user's script again
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, folder), daemon=True, env=_ONE_THREAD)
        self._process.start()
        theirs.close()
        guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(self._process.pid)]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    @classmethod
    def acquire(cls, call: str, folder: str) -> Sandbox:
        """A warm one, unless the surroundings differ or it has run users' code for another `call`."""
        surroundings = dict(os.environ), list(sys.path), folder
        with contextlib.suppress(IndexError):
            while sandbox := cls._idle.pop():
                assert sandbox._retirement is not None
                sandbox._retirement.cancel()
                clean = sandbox._call == call or not sandbox._tainted
                if clean and sandbox._surroundings == surroundings and sandbox.alive:
                    return sandbox
                sandbox.close()
        return cls(surroundings, folder)

    def release(self) -> None:
        self._retirement = threading.Timer(_IDLE_SECONDS, self._retire)
        self._retirement.daemon = True
        self._retirement.start()
        self._idle.append(self)

    def _retire(self) -> None:
        with contextlib.suppress(ValueError):
            self._idle.remove(self)
            self.close()

    @classmethod
    def close_idle(cls, call: str | None = None) -> None:
        """All of them, or those that have run users' code for `call`."""
        taken = []
        for sandbox in list(cls._idle):
            if call is None or (sandbox._tainted and sandbox._call == call):
                with contextlib.suppress(ValueError):
                    cls._idle.remove(sandbox)
                    sandbox.connection.close()  # so that they all exit at once
                    taken.append(sandbox)
        for sandbox in taken:
            sandbox.close()

    @property
    def alive(self) -> bool:
        return not self.connection.closed and bool(self._process.is_alive())

    def start(self, jobs: list[Job], call: str, sharers: int = 1) -> None:
        """Hand over `jobs`, whose results `receive` then gives one at a time."""
        self.jobs.extend(jobs)
        self._tainted |= not all(
            parcel.ours for _, _, task in jobs for parcel in (task.env, task.agent, *task.metrics)
        )
        if anew := call != self._call:
            self._call, self._sent = call, set()
        if self._stack is None and any(job.task.timeout for job in jobs):
            descriptor, self._stack = tempfile.mkstemp(prefix="sparse-bandits-")
            os.close(descriptor)
        fresh = {p.key: p for job in jobs for p in (job.task.env, job.task.agent) if p.key not in self._sent}
        brief = [(task.env.key, task.agent.key, task[2:], seed) for _, seed, task in jobs]
        self._sent |= fresh.keys()
        with contextlib.suppress(OSError):  # `receive` reports a dead worker
            self.connection.send((anew, fresh, brief, sharers, self._stack))

    def receive(self) -> tuple[Job, Played]:
        """If the worker has died, the jobs that it had not begun stay in `jobs`."""
        job = self.jobs.popleft()
        try:
            return job, self.connection.recv()
        except EOFError, OSError:
            stack = Path(self._stack).read_text(errors="replace") if self._stack else ""
            self.close()
            if stack:
                return job, Played(accident(f"It ran past the timeout of {job.task.timeout:g} s.", stack))
            return job, Played(
                accident("Its worker died: a crash in native code, os._exit, or too little memory.")
            )

    def kill(self) -> None:
        """Safe from any thread."""
        if self._process.is_alive():
            with contextlib.suppress(OSError):
                os.kill(self._process.pid, 9)

    def close(self) -> None:
        self.connection.close()
        if self._tainted and not self.jobs:
            self._process.join(2)  # time to flush the files that users' code has left open
        self.kill()
        self._guard.kill()
        self._guard.communicate()
        self._process.join()
        if self._stack:
            Path(self._stack).unlink(missing_ok=True)


def _serve(connection: Any, folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    multiprocessing.current_process().daemon = False  # so that an agent may start processes
    with contextlib.suppress(OSError):
        os.chdir(folder)
    runner, parcels = Runner(), dict[str, Parcel]()
    with contextlib.suppress(EOFError, OSError):
        while True:
            anew, fresh, jobs, sharers, stack = connection.recv()
            parcels = fresh if anew else parcels | fresh
            for env, agent, rest, seed in jobs:
                task = Task(parcels[env], parcels[agent], *rest)
                with memory.shared_between(sharers):
                    played = runner.run(task, seed, partial(_deadline, task.timeout, stack))
                sys.stdout.flush()
                connection.send(played)


@contextlib.contextmanager
def _deadline(seconds: float | None, stack: str) -> Iterator[None]:
    """End the process after `seconds`, even inside native code. Compiling a kernel restarts the clock."""
    if seconds is None:
        yield
        return
    from numba.core import event

    class Clock(event.Listener):  # type: ignore[misc]
        def __init__(self, limit: float, file: IO[str]) -> None:
            self._limit, self._file = limit, file

        def on_start(self, _: Any) -> None:
            faulthandler.dump_traceback_later(self._limit + 120, exit=True, file=self._file)

        def on_end(self, _: Any) -> None:
            faulthandler.dump_traceback_later(self._limit, exit=True, file=self._file)

    with (
        Path(stack).open("w") as file,
        event.install_listener("numba:compiler_lock", clock := Clock(seconds, file)),
    ):
        try:
            clock.on_end(None)
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()


atexit.register(Sandbox.close_idle)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=Sandbox._idle.clear)  # they are the parent's
