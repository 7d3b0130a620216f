"""Workers that come and go. Each test has a cluster of its own, which it may leave in any state."""

import dask.array as da
import numpy as np
import pytest

from stumpwise.dask import AdaBoostClassifier, AdaBoostRegressor, cluster
from stumpwise.estimators.checkpoint import Checkpoint
from tests.support import blobs, local_client, may_end_early

pytestmark = may_end_early


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_workers_may_die_and_join_in_mid_fit(monkeypatch, kind):
    X, y = blobs(6000)
    data = (
        da.from_array(X, 500),
        da.from_array(y + (X[:, 0] if kind is AdaBoostRegressor else 0), 500),
    )
    settings = {"n_estimators": 40, "max_depth": 2, "random_state": 0, "learning_rate": 0.2}
    exchange, open_for, trips, starts = cluster.Cluster._exchange, Checkpoint.open_for, [], []
    monkeypatch.setattr("stumpwise.boosting.booster._CELLS_PER_BATCH", 1)

    def counted(self, actors, workers, message):
        trips.append(set(workers))
        if len(trips) == kill_at:
            client.cluster.scale(3)
            cluster.wait_for_workers(client, 3)
            client.run(
                lambda: __import__("os").kill(__import__("os").getpid(), 9),
                workers=workers[:1],
                on_error="ignore",
            )
        return exchange(self, actors, workers, message)

    def noted(self, *arguments):
        starts.append(len(self.model or ()))
        return open_for(self, *arguments)

    monkeypatch.setattr(cluster.Cluster, "_exchange", counted)
    monkeypatch.setattr(Checkpoint, "open_for", noted)
    with local_client(2) as client:
        kill_at = 0
        expected = kind(**settings).fit(*data)
        kill_at, n_unbroken = int(1.7 * len(trips)), len(trips)
        found = kind(**settings).fit(*data)
        # Not to close the cluster while the killed one is starting again.
        cluster.wait_for_workers(client, 3)
    assert 2 * n_unbroken < len(trips) < 2.5 * n_unbroken
    assert starts[:2] == [0, 0] and starts[-1] > 10
    assert trips[-1] - trips[0] and trips[0] - trips[-1]
    np.testing.assert_allclose(found.estimator_errors_, expected.estimator_errors_, rtol=1e-9)
    np.testing.assert_allclose(found.predict(X), expected.predict(X), rtol=1e-9)


def test_a_fit_waits_for_a_worker_and_leaves_the_clusters_record_of_them_alone():
    """Were that replaced, late news of a worker's leaving would make `close` fail."""
    X, y = blobs()
    with local_client(0) as client:
        record = client.cluster.scheduler_info
        client.cluster.scale(1)
        assert len(AdaBoostClassifier(n_estimators=2).fit(da.from_array(X, 100), y)) == 2
        assert client.cluster.scheduler_info is record


def test_a_cluster_that_stays_without_workers_is_given_up(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_FOR_A_WORKER", 0)
    X, y = blobs()
    with local_client(0), pytest.raises(TimeoutError, match="the cluster has 0 workers"):
        AdaBoostClassifier().fit(da.from_array(X, 100), y)
