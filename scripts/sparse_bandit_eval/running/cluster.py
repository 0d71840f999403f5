"""Runs on a Dask cluster. Each takes place in a sandbox beside a Dask worker, as it would here."""

import contextlib
import itertools
import multiprocessing
import pickle
import queue
import sys
import time
import uuid
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

from sparse_bandit_envs import InputError
from sparse_bandit_eval.running.runner import Played
from sparse_bandit_eval.running.sandbox import Job, Sandbox
from sparse_bandit_eval.running.workers import PULSE, Pool
from sparse_bandit_eval.store.identity import Parcel
from sparse_bandit_eval.store.outcome import accident
from sparse_bandit_eval.study.tasks import Task

_under_way: dict[Sandbox, str] = {}  # on a Dask worker: the call that each busy sandbox serves
_ended: set[str] = set()


@contextlib.contextmanager
def cluster(client: Any) -> Iterator[Pool]:
    call = uuid.uuid4().hex
    try:
        yield partial(_run, client, call, {})
    finally:
        if client.status == "running":  # Dask cannot cancel a task that has begun
            with contextlib.suppress(OSError, CancelledError):
                client.run(_end, call, on_error="ignore", callback_timeout=10)


def _run(
    client: Any, call: str, parcels: dict[str, Any], jobs: Iterable[Job], count: int
) -> Generator[tuple[Job, Played] | None]:
    from distributed import KilledWorker

    def sent(parcel: Parcel) -> Any:
        """A large parcel travels once. As a task's result, it outlives the loss of a worker."""
        if parcel.key not in parcels:
            content = pickle.dumps(parcel)
            parcels[parcel.key] = content if len(content) < 100_000 else client.submit(bytes, content)
        return parcels[parcel.key]

    waiting, folder, running = iter(jobs), str(Path.cwd()), dict[Any, Job]()
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threads, counted_at, alone = 0, -1.0, 0
    try:
        while count:
            with _scheduler_watched(client):
                if time.monotonic() > counted_at + 1:
                    # The scheduler may be busy, or ssl may drop this connection when another one closes.
                    # A real loss shows in the client's status.
                    with contextlib.suppress(OSError):
                        threads = sum(client.nthreads(callback_timeout=2).values())
                    counted_at = time.monotonic()
                    if (alone := 0 if threads else alone + 1) == 3:
                        print(
                            "The Dask cluster has no workers. Waiting for one; Ctrl-C stops.", file=sys.stderr
                        )
                for job in itertools.islice(waiting, max(0, 64 + 4 * threads - len(running))):
                    task = sent(job.task.env), sent(job.task.agent), pickle.dumps(job.task[2:])
                    future = client.submit(
                        _play, *task, job.seed, call, folder, key=f"run-{uuid.uuid4().hex}"
                    )
                    running[future] = job
                    future.add_done_callback(done.put)
                try:
                    future = done.get(timeout=PULSE)
                    played = pickle.loads(future.result())
                except queue.Empty:
                    played = None
                except KilledWorker:
                    played = Played(accident("Every Dask worker that took it was lost."))
            count -= played is not None
            yield played and (running.pop(future), played)
    finally:
        if running and client.status == "running":
            with contextlib.suppress(OSError):
                client.cancel(list(running))


@contextlib.contextmanager
def _scheduler_watched(client: Any) -> Iterator[None]:
    try:
        if client.status != "running":
            raise OSError(f"the client is {client.status}")
        yield
    except Exception as error:
        lost = client.status != "running" or isinstance(error, OSError | CancelledError)
        cause = "The Dask scheduler was lost" if lost else "A Dask worker could not start a run"
        remedy = "Start it" if lost else "Install the same version of sparse-bandits on every worker"
        raise InputError(
            f"{cause} ({error!s:.200}). {remedy}, and run again: finished runs are kept."
        ) from None


def _play(env: bytes, agent: bytes, rest: bytes, seed: int, call: str, folder: str) -> bytes:
    multiprocessing.current_process().daemon = False  # a Dask worker is a daemon, which may have no children
    sandbox = Sandbox.acquire(call, folder)
    _under_way[sandbox] = call
    try:
        if call in _ended:
            sandbox.kill()
        sandbox.start(
            [Job("", seed, Task(pickle.loads(env), pickle.loads(agent), *pickle.loads(rest)))], call
        )
        return pickle.dumps(sandbox.receive()[1])
    finally:
        del _under_way[sandbox]
        sandbox.release()


def _end(call: str) -> None:
    _ended.add(call)
    for sandbox, served in list(_under_way.items()):
        if served == call:
            sandbox.kill()
    Sandbox.close_idle(call)
