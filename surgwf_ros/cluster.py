"""Run independent tasks on a Dask cluster whose workers see the same files as this process."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from surgwf_ros.errors import InputError
from surgwf_ros.process import tune_for_frames

log = logging.getLogger(__name__)
Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_LOCAL_WORKERS = 256  # This catches a port number typed in place of an address.
_CONNECT_TIMEOUT_S = 10
_LOOK_FOR_WORKERS_S = 5.0
_ONE_TASK_A_PROCESS = threading.Lock()  # A task uses all its process's cores, and may keep a model there.


def run_on_cluster(
    cluster: str, function: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[tuple[Task, Result | InputError]]:
    """Yield each task with its result or its error, as it ends. A task may run twice if its worker dies.

    `cluster` is a number of workers to start here, a scheduler's address or a scheduler's file.
    """
    if not tasks:
        return
    with _connect(cluster) as client:
        try:
            yield from _run(client, function, tasks)
        except (CancelledError, OSError):
            raise InputError(
                f"--cluster: the scheduler at {cluster} was lost; run the same command again to resume"
            ) from None


def _run(
    client: Any, function: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[tuple[Task, Result | InputError]]:
    from distributed import KilledWorker

    futures = client.map(_work, [function] * len(tasks), [_Opaque(task) for task in tasks], pure=False)
    task_of = dict(zip(futures, tasks, strict=True))
    suspects = []
    for future in _as_they_end(client, futures):
        try:
            yield task_of[future], future.result()
        except KilledWorker:
            suspects.append(task_of[future])
    # Dask also blames the tasks that were waiting on a worker that died, so each gets a try alone.
    for task in suspects:
        (future,) = _as_they_end(client, [client.submit(_work, function, _Opaque(task), pure=False)])
        try:
            yield task, future.result()
        except KilledWorker:
            yield task, InputError("every worker that took it died; they may need more memory")


def _as_they_end(client: Any, futures: Sequence[Any]) -> Iterator[Any]:
    """Wait as long as it takes, since a queue such as Slurm's may send more workers. Say when there are none."""
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left = len(futures)
    had_workers = True
    while left:
        try:
            future = ended.get(timeout=_LOOK_FOR_WORKERS_S)
        except Empty:
            has_workers = bool(client.scheduler_info().get("workers"))
            if had_workers and not has_workers:
                log.warning(
                    "the cluster has no workers, so this waits for one; if you interrupt it, it can resume"
                )
            had_workers = has_workers
            continue
        left -= 1
        yield future


class _Opaque:
    """Keeps Dask from taking a task apart, as it does with tuples and dataclasses."""

    def __init__(self, task: Any) -> None:
        self.task = task


def _work(function: Callable[[Task], Result], wrapped: _Opaque) -> Result | InputError:
    with _ONE_TASK_A_PROCESS:
        tune_for_frames()
        try:
            return function(wrapped.task)
        except (InputError, OSError) as error:
            return InputError(str(error))


@contextmanager
def _connect(cluster: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise InputError('--cluster needs Dask; run `pip install ".[dask]"` in the checkout') from None
    with ExitStack() as stack:
        where: dict[str, Any]
        if cluster.isdecimal():
            where = {"address": stack.enter_context(_local_cluster(int(cluster)))}
        elif Path(cluster).is_file():
            where = {"scheduler_file": cluster}
        elif ":" in cluster:
            where = {"address": cluster}
        else:
            raise InputError(f"--cluster: {cluster!r} is not a number of workers, an address or a file")
        try:
            client = stack.enter_context(Client(**where, timeout=_CONNECT_TIMEOUT_S, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"--cluster: no Dask scheduler answers at {cluster} ({error})") from None
        yield client


def _local_cluster(workers: int) -> Any:
    import dask.config
    from distributed import LocalCluster

    if not 1 <= workers <= _MOST_LOCAL_WORKERS:
        raise InputError(f"--cluster: give 1 to {_MOST_LOCAL_WORKERS} workers, or a scheduler's address")
    # Without these and TLS, any user of this machine could read the workers' logs, or run code in them.
    no_pages: dict[str, list[str]] = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
    }
    with dask.config.set(no_pages):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # Dask would pause a worker that holds a large model.
            silence_logs=logging.ERROR,
        )
