import contextlib

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from tests.support import local_client

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def customers():
    """A frame with every kind of column, and labels that depend on several of them."""
    random, n = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "age": np.where(random.random(n) < 0.1, np.nan, random.integers(18, 90, n)),
            "balance": random.normal(1000, 400, n).round(2),
            "city": random.choice(["Oslo", "Köln", "東京", "Lima", None], n),
            "member": random.random(n) < 0.4,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, n), "D"),
        }
    )
    score = frame.city.isin(["Oslo", "東京"]) * 2.0 + frame.member + frame.balance / 400 - 3.7
    return frame, np.where(score + random.normal(0, 0.5, n) > 0, "stays", "leaves")


@pytest.fixture(scope="module")
def client():
    with local_client(3) as client:
        yield client


@pytest.fixture
def interrupt_at():
    """A context in which Ctrl-C strikes the first fit, once it has exactly so many rounds."""
    from stumpwise.boosting import booster, loop

    @contextlib.contextmanager
    def context(n_rounds):
        advance, loops = loop.Loop.advance, []

        def interrupted(self, most):
            loops.append(self)
            if self is loops[0] and self.round == n_rounds:
                raise KeyboardInterrupt
            return advance(self, most)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(booster, "_CELLS_PER_BATCH", 1)
            patch.setattr(loop.Loop, "advance", interrupted)
            yield

    return context
