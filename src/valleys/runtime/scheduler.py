"""Running tasks on a Dask cluster, with progress and Ctrl-C."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from valleys.runtime.extras import import_extra
from valleys.runtime.job import Job

Future = Any  # Dask's, which cannot be imported where the extra is missing.

_CONNECT_SECONDS = 4


def import_distributed() -> Any:
    return import_extra("distributed", "dask", "Running on a Dask cluster")


def connect(address: str) -> Any:
    """Return a client of the scheduler at an address. It is the active one until it is closed."""
    distributed = import_distributed()
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints, such as tcp://10.0.0.1:8786."
        ) from error
    return client


def active_client() -> Any:
    distributed = import_distributed()
    try:
        return distributed.get_client()
    except ValueError:
        raise ValueError(
            "X is a Dask collection, but no Dask client is active. Start one with "
            "dask.distributed.Client(), or pass X.compute() to work in this process."
        ) from None


def compute(delayed: Sequence[Any]) -> Sequence[Any]:
    """The results of some delayed calls. Dask itself cancels them on Ctrl-C."""
    import dask

    with _large_graphs():
        return dask.compute(*delayed, scheduler=active_client())


def _large_graphs() -> Any:
    """Weights and labels travel inside tasks on purpose, since they are small beside the points."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"})


def cluster_threads() -> int:
    """The threads of all the workers. A cluster that has none yet may start them on demand."""
    return max(1, sum(active_client().nthreads().values()))


class Tasks:
    """The tasks of one search.

    All data on the workers is the result of a task, and none is scattered, so that Dask can
    compute again whatever a dying worker held.
    """

    def __init__(self, job: Job) -> None:
        self.job, self.client = job, active_client()
        self._futures: WeakSet[Future] = WeakSet()
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        turns = [(turn, name) for name in workers for turn in range(workers[name]["nthreads"])]
        self._places = [name for _, name in sorted(turns)]
        self.threads = max(1, len(self._places))
        # The least memory that a thread has. A limit of 0 or None means that there is none.
        self.thread_bytes = min(
            ((one["memory_limit"] or 1 << 40) // one["nthreads"] for one in workers.values()),
            default=1 << 31,
        )

    @contextmanager
    def running(self) -> Iterator[None]:
        """Surround all submitting and waiting, so that Ctrl-C or an error cancels every task."""
        try:
            with _large_graphs():
                yield
        except BaseException as error:
            # A worker's refusal of one question leaves the search fit for the next.
            if not isinstance(error, ValueError):
                # The scheduler drops all that nobody wants. Its own cancel fails an assertion on
                # tasks whose futures were released before, and then drops the client.
                for future in list(self._futures):
                    future.release()
            raise

    def preference(self, place: int | None) -> dict[str, Any]:
        """Dask's options that deal numbered places out to the threads, while their workers live."""
        if place is None or not self._places:
            return {}
        return {"workers": [self._places[place % len(self._places)]], "allow_other_workers": True}

    def submit(
        self, function: Callable[..., Any], *arguments: Any, place: int | None = None
    ) -> Future:
        """Start a task. Futures among the arguments, also in lists, arrive as their results."""
        future = self.client.submit(function, *arguments, pure=False, **self.preference(place))
        self._futures.add(future)
        return future

    def start(self, delayed: Sequence[Any]) -> list[Future]:
        """Start the tasks that some delayed values stand for."""
        futures = self.client.compute(list(delayed))
        self._futures.update(futures)
        return futures

    def gather(self, futures: Sequence[Future], title: str = "") -> list[Any]:
        """Wait for the results."""
        self.watch(futures, title)
        return self.client.gather(list(futures))

    def collect(
        self, part: Callable[[Any], Any], futures: Sequence[Future], title: str = ""
    ) -> list[Any]:
        """Fetch some part of each result, and leave the rest on the workers.

        Arrays in a plain tuple pass the scheduler as they are. In any other class they are pickled
        and copied, which takes several times as long.
        """
        return self.gather([self.submit(part, future) for future in futures], title)

    def watch(self, futures: Sequence[Future], title: str) -> None:
        """Wait for the tasks, and raise the first error. Dask's gather is noisy if interrupted."""
        with self.job.stage(title, len(futures)) as advance:
            for future in import_distributed().as_completed(futures, loop=self.client.loop):
                if future.status == "error":
                    future.result()
                advance(1)
