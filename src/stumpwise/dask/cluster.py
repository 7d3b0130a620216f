"""Pieces as Dask tasks, and shards as Dask actors."""

import contextlib
import functools
import itertools
import operator
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import dask
import distributed

from stumpwise.data.spread import Crew, Spread, Store
from stumpwise.estimators.checkpoint import Checkpoint
from stumpwise.estimators.pieces.piece import Assemble, Piece, Pieces, Summary, merged, on_piece

Result = TypeVar("Result")
_MERGED_AT_ONCE = 8
_SECONDS_BETWEEN_CHECKS, _SECONDS_FOR_A_WORKER = 0.5, 300
_MOST_FRUITLESS_TRIES = 3


class WorkerLostError(ConnectionError):
    pass


class _Shard(Store):
    def __init__(self, assemble: Assemble, firsts: list[int], n_threads: int, *pieces: Any) -> None:
        super().__init__(assemble(list(pieces), firsts, n_threads))


def _on_numbered_piece(number: int, function: Callable[[Piece], Any], *piece: Any) -> Any:
    try:
        return on_piece(function, 1, *piece)
    except ValueError as error:
        raise ValueError(f"In partition {number}: {error}") from None


def _length(piece: Any) -> int:
    return len(piece or ())


def wait_for_workers(client: distributed.Client, n_workers: int) -> None:
    # The client's own method overwrites a cluster's record of its workers. If one has just left,
    # the cluster then fails on the news of it, stops following its workers, and cannot be closed.
    deadline = time.monotonic() + _SECONDS_FOR_A_WORKER
    while (n_found := len(client.nthreads())) < n_workers:
        if time.monotonic() >= deadline:
            raise TimeoutError(
                f"After {_SECONDS_FOR_A_WORKER} seconds the cluster has {n_found} workers."
            )
        time.sleep(_SECONDS_BETWEEN_CHECKS)


class Cluster:
    """One try at a fit. Leaving it frees the shards."""

    def __init__(self, client: distributed.Client, n_jobs: int | None) -> None:
        self.client, self.n_jobs = client, n_jobs
        self._futures: list[distributed.Future[Any]] = []

    @contextlib.contextmanager
    def opened(self) -> Iterator["Cluster"]:
        client, was_direct = self.client, self.client.direct_to_workers
        if was_direct is None and isinstance(client.cluster, distributed.LocalCluster):
            client.direct_to_workers = (
                True  # By way of the scheduler, a round trip takes twice as long.
            )
        try:
            with client.as_current():
                wait_for_workers(client, 1)
                yield self
        finally:
            client.direct_to_workers = was_direct
            if self._futures and client.status == "running":
                client.cancel(self._futures, force=True)

    def shards(self, pieces: Sequence[Any], assemble: Assemble) -> Spread:
        """Share out the pieces, which are futures, evenly; each stays where it is if it can."""
        client = self.client
        lengths = client.gather(client.map(_length, pieces))
        firsts, places = [0, *itertools.accumulate(lengths)], client.who_has(pieces)
        threads = client.nthreads()
        loads, chosen = dict.fromkeys(threads, 0.0), {worker: list[int]() for worker in threads}
        if not threads:
            raise WorkerLostError("The cluster has no workers.")
        fair = (firsts[-1] + max(lengths) / 2) / sum(threads.values())
        for index in sorted(range(len(pieces)), key=lambda index: -lengths[index]):
            after = {
                worker: load + lengths[index] / threads[worker] for worker, load in loads.items()
            }
            homes = [
                each
                for each in places.get(pieces[index].key, ())
                if after.get(each, 2 * fair) <= fair
            ]
            worker = min(homes or after, key=after.__getitem__)
            loads[worker] = after[worker]
            chosen[worker] += [index] * (lengths[index] > 0)
        futures = {
            worker: client.submit(
                _Shard,
                assemble,
                [firsts[index] for index in sorted(indices)],
                self.n_jobs if self.n_jobs and self.n_jobs > 0 else threads[worker],
                *(pieces[index] for index in sorted(indices)),
                key=f"stumpwise-shard-{uuid.uuid4().hex}",
                workers=[worker],
                actor=True,
            )
            for worker, indices in chosen.items()
            if indices
        }
        self._futures += futures.values()
        actors = [self._result(future, list(futures)) for future in futures.values()]
        return Crew(functools.partial(self._exchange, actors, list(futures))).first_value()

    def _result(self, future: Any, workers: list[str]) -> Any:
        while True:
            try:
                return future.result(_SECONDS_BETWEEN_CHECKS)
            except TimeoutError:
                if lost := set(workers) - set(self.client.nthreads()):
                    raise WorkerLostError(f"The worker {lost.pop()} was lost.") from None
            except distributed.KilledWorker as error:
                raise WorkerLostError(str(error)) from error

    def _exchange(self, actors: list[Any], workers: list[str], message: bytes) -> list[bytes]:
        """A shard's own errors come back as replies, so any raised here is the network's."""
        try:
            return [
                self._result(reply, workers) for reply in [each.run(message) for each in actors]
            ]
        except (OSError, RuntimeError, KeyError) as error:
            raise WorkerLostError(f"A worker was lost: {error}") from error


class DaskPieces(Pieces):
    def __init__(
        self, example: Any, is_weighted: bool, parts: Sequence[Any], cluster: Cluster
    ) -> None:
        """Each of the `parts` is X, y and the weights, as delayed values."""
        super().__init__(example, is_weighted)
        self._parts, self._cluster = parts, cluster

    def _each(self, function: Callable[[Piece], Any]) -> list[Any]:
        shared = dask.delayed(function, traverse=False)
        return [
            dask.delayed(_on_numbered_piece)(index, shared, *part)
            for index, part in enumerate(self._parts)
        ]

    def fold(
        self, function: Callable[[Piece], Summary], merge: Callable[[list[Summary]], Summary]
    ) -> Summary | None:
        tasks = self._each(function)
        while len(tasks) > 1:
            starts = range(0, len(tasks), _MERGED_AT_ONCE)
            tasks = [dask.delayed(merged)(merge, tasks[at : at + _MERGED_AT_ONCE]) for at in starts]
        return self._cluster.client.compute(tasks[0]).result()  # type: ignore[no-any-return]

    def hold(self, function: Callable[[Piece], Any], assemble: Assemble) -> Spread:
        return self._cluster.shards(self._cluster.client.compute(self._each(function)), assemble)


def parts_from(read: Callable[[Any], Any], sources: Sequence[Any]) -> list[Any]:
    """For `DaskPieces`, where `read(source)` gives X, y and the weights."""
    wrap = functools.partial(dask.delayed, traverse=False)
    shared, call = wrap(functools.partial(read)), dask.delayed(operator.call, nout=3)
    return [tuple(call(shared, wrap(source))) for source in sources]


def surviving_losses(
    client: distributed.Client,
    n_jobs: int | None,
    checkpoint: Checkpoint,
    fit: Callable[[Cluster], Result],
) -> Result:
    """Fit; if a worker is lost, share the rows out anew and go on from the `checkpoint`."""
    n_fruitless = 0
    while True:
        n_before = len(checkpoint.model or ())
        try:
            with Cluster(client, n_jobs).opened() as cluster:
                return fit(cluster)
        except WorkerLostError as error:
            n_fruitless = 0 if len(checkpoint.model or ()) > n_before else n_fruitless + 1
            if n_fruitless >= _MOST_FRUITLESS_TRIES:
                raise ConnectionError(
                    f"The fit lost a worker {n_fruitless} times without gaining a round. Their "
                    "logs "
                    f"will say why; often it is too little memory. {error}"
                ) from error
            time.sleep(_SECONDS_BETWEEN_CHECKS)  # For the scheduler to notice it too.
