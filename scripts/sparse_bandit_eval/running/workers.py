"""Where runs take place on this machine: in worker processes, or in the caller's for a debugger."""

import contextlib
import itertools
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from multiprocessing.connection import wait
from pathlib import Path

from sparse_bandit_eval.running.runner import Played, Runner
from sparse_bandit_eval.running.sandbox import Job, Sandbox

MAX_JOBS = 1024
PULSE = 0.2
# Takes jobs and their number. It gives each as it ends, and None every PULSE seconds while none does.
Pool = Callable[[Iterable[Job], int], Generator[tuple[Job, Played] | None]]


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """As in a worker. More threads sum in another order."""
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded before it can be limited)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


@contextlib.contextmanager
def this_process(debug: bool = False) -> Iterator[Pool]:
    runner = Runner(debug)
    with one_thread():
        yield lambda jobs, count: ((job, runner.run(job.task, job.seed)) for job in jobs)


@contextlib.contextmanager
def processes(most: int) -> Iterator[Pool]:
    call = uuid.uuid4().hex

    def run(jobs: Iterable[Job], count: int) -> Generator[tuple[Job, Played] | None]:
        workers = min(most, count)
        while count:  # runs too large to share the memory go again, among half as many workers
            crowded = []
            with contextlib.closing(
                _share_out(_batches(jobs, count // (4 * workers)), workers, call)
            ) as ended:
                for result in ended:
                    if result and result[1].crowded and workers > 1:
                        crowded.append(result[0])
                    else:
                        yield result
            jobs, count, workers = crowded, len(crowded), min(len(crowded), workers // 2)

    try:
        yield run
    finally:
        Sandbox.close_idle(call)


def _batches(jobs: Iterable[Job], most: int) -> Iterator[list[Job]]:
    """The runs of one environment at one seed go to one worker, unless that would leave others idle."""
    for _, group in itertools.groupby(jobs, lambda job: (job.task.env.key, job.seed)):
        while batch := list(itertools.islice(group, max(1, most))):
            yield batch


def _share_out(batches: Iterator[list[Job]], workers: int, call: str) -> Generator[tuple[Job, Played] | None]:
    folder = str(Path.cwd())
    busy = [Sandbox.acquire(call, folder) for _ in range(workers)]

    def feed(sandbox: Sandbox) -> None:
        if not sandbox.alive:
            left, place = list(sandbox.jobs), busy.index(sandbox)
            sandbox.close()
            busy[place] = sandbox = Sandbox.acquire(call, folder)
            if left:
                sandbox.start(left, call, workers)
        if not sandbox.jobs and (batch := next(batches, None)):
            sandbox.start(batch, call, workers)
        if not sandbox.jobs:
            busy.remove(sandbox)
            sandbox.release()

    try:
        for sandbox in list(busy):
            feed(sandbox)
        while busy:
            if not (ready := wait([sandbox.connection for sandbox in busy], PULSE)):
                yield None
            for sandbox in [sandbox for sandbox in busy if sandbox.connection in ready]:
                result = sandbox.receive()
                if sandbox.connection.closed or not sandbox.jobs:
                    feed(sandbox)
                yield result
    finally:
        for sandbox in busy:
            sandbox.close()
