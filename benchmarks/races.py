"""The timed comparisons, by group. Each yields the rows of a table."""

import os
from functools import partial

from benchmarks import contenders as c
from benchmarks import datasets as d
from benchmarks.measure import Entry, duration, run, seconds_of

BIG, MID = partial(d.synthetic, 500_000, 32), partial(d.synthetic, 20_000, 30, 100_000)


def _race(work, data, ours, peers, predicted_rows=None, is_headline=False):
    seconds, score, peak = run(Entry("Stumpwise", ours), data, predicted_rows)
    results = [(run(peer, data, predicted_rows), peer) for peer in peers]
    (peer_seconds, peer_score, peer_peak), peer = min(results, key=lambda each: each[0][0])
    plain = is_headline and run(Entry("Stumpwise", ours, has_avx512=False), data, predicted_rows)
    return {
        "Work": work,
        "Ours": duration(seconds),
        "Fastest peer": f"{peer.name} {duration(peer_seconds)}" + " (scaled)" * (peer.share < 1),
        "Ratio": f"{peer_seconds / seconds:.1f}x",
        **({"Without AVX-512": f"{peer_seconds / plain[0]:.1f}x"} if plain else {}),
        "Score: ours, peer": f"{score:.3f}, " + (f"{peer_score:.3f}" if peer.share == 1 else "-"),
        "Peak MB: ours, peer": f"{peak / 1e6:.0f}, {peer_peak / 1e6:.0f}",
    }


def _against_sklearn(work, data, depth, peer_rounds=200, is_headline=True):
    peer = Entry("scikit-learn", partial(c.sklearn_adaboost, peer_rounds, depth), peer_rounds / 200)
    return _race(
        f"depth {depth}, {work}", data, partial(c.ours, 200, depth), [peer], None, is_headline
    )


def drop_in():
    """Fitting 200 rounds with default settings, against scikit-learn's AdaBoost."""
    yield _against_sklearn("500,000 x 32", BIG(), 1, 5)
    yield _against_sklearn("20,000 x 30", MID(), 1)
    yield _against_sklearn("500,000 x 32", BIG(), 3, 2)
    yield _against_sklearn("20,000 x 30", MID(), 3)


def drop_in_tables():
    """The same on public tables."""
    for name in d.LARGE + d.SMALL:
        yield _against_sklearn(name, d.shuffled_split(name), 1, is_headline=False)


def predict():
    """predict_proba of 200 trees."""
    for rows, depth in [(100_000, 1), (100_000, 4), (1, 1), (1, 4)]:
        peers = [Entry(p.__name__, partial(p, 200, depth, 0.5)) for p in (c.xgboost, c.catboost)]
        yield _race(
            f"depth {depth}, {rows:,} x 30", MID(), partial(c.ours, 200, depth), peers, rows, True
        )


def _against_gradient(work, data, rounds, depth, rate, algorithm="gentle"):
    options = {"algorithm": algorithm, "learning_rate": rate, "max_bins": 255, "calibration": None}
    peers = [Entry(p.__name__, partial(p, rounds, depth, rate)) for p in c.GRADIENT_BOOSTERS]
    work = f"{algorithm}, {rounds} x depth {depth}, rate {rate}, {work}"
    return _race(
        work, data, partial(c.ours, rounds, depth, **options), peers, None, len(data[2]) == 500_000
    )


def gradient():
    """Fitting with 255 bins and no calibration, against gradient boosting."""
    for rounds, depth in [(200, 1), (100, 3), (100, 6)]:
        yield _against_gradient("500,000 x 32", BIG(), rounds, depth, 0.5)
    yield _against_gradient("500,000 x 32", BIG(), 100, 6, 0.5, "logit")


def gradient_tables():
    """The same on public tables."""
    for name in d.LARGE_TWO_CLASS:
        yield _against_gradient(name, d.shuffled_split(name), 200, 1, 0.5)
        yield _against_gradient(name, d.shuffled_split(name), 200, 4, 0.1)
    for algorithm in ("gentle", "logit"):
        yield _against_gradient("letter", d.standard_split("letter"), 100, 6, 0.3, algorithm)


def family():
    """Other algorithms. SAMME.R needs OLD_SKLEARN_PYTHON: a Python with scikit-learn 1.5.2."""
    if python := os.environ.get("OLD_SKLEARN_PYTHON"):
        old = Entry(
            "scikit-learn 1.5.2",
            partial(c.sklearn_adaboost, 200, 1, algorithm="SAMME.R"),
            1,
            python,
        )
        ours = partial(c.ours, 200, 1, algorithm="SAMME.R")
        yield _race("SAMME.R, 200 stumps, 20,000 x 30", MID(), ours, [old])
    yield _race(
        "R2, 50 x depth 3, diamonds",
        d.shuffled_split("diamonds"),
        partial(c.our_regressor, 50),
        [Entry("scikit-learn", partial(c.sklearn_regressor, 50))],
    )
    yield _race(
        "SAMME, 200 x 800 leaves, letter",
        d.standard_split("letter"),
        partial(c.ours, 200, None, max_leaf_nodes=800, calibration=None),
        [Entry("scikit-learn", partial(c.sklearn_adaboost, 200, None, 800))],
    )


def sparse():
    """Fitting 300 stumps to the words and word pairs of news stories."""
    data, ours = d.words_and_pairs("reuters_r8"), partial(c.ours, 300, 1)
    for peer in (
        Entry("scikit-learn", partial(c.sklearn_adaboost, 300, 1)),
        Entry("lightgbm", partial(c.lightgbm, 300, 1, 0.5)),
    ):
        yield _race(f"reuters_r8, {data[0].shape[1]:,} columns", data, ours, [peer])


def contributions():
    """Shapley values of 200 trees for 20,000 x 30."""
    X, _, y, _ = MID()
    for depth in (1, 4):
        ours, peer = c.ours(200, depth).fit(X, y), c.lightgbm(200, depth, 0.5).fit(X, y)
        calls = partial(ours.contributions, X), partial(peer.predict, X, pred_contrib=True)
        seconds = [min(seconds_of(call) for _ in range(5 if depth == 1 else 2)) for call in calls]
        yield {
            "Depth": str(depth),
            "Ours": duration(seconds[0]),
            "LightGBM": duration(seconds[1]),
            "Ratio": f"{seconds[1] / seconds[0]:.1f}x",
        }


def subsample():
    """What subsample=0.5 does to 100 "gentle" rounds with 255 bins on 500,000 x 32."""
    data = BIG()
    for depth in (1, 6, 10):
        row = {"Depth": str(depth)}
        for share in (1.0, 0.5):
            options = {
                "algorithm": "gentle",
                "learning_rate": 0.3,
                "max_bins": 255,
                "calibration": None,
            }
            seconds, score, _ = run(
                Entry("", partial(c.ours, 100, depth, subsample=share, **options)), data
            )
            row[f"subsample={share}"] = f"{duration(seconds)}, accuracy {score:.3f}"
        yield row


def scaling():
    """200 stumps on ten times the rows."""
    X, X_test, y, y_test = d.synthetic(5_000_000, 32)
    for n_rows in (500_000, 5_000_000):
        data = X[:n_rows], X_test, y[:n_rows], y_test
        row = {"Rows": f"{n_rows:,}"}
        for title, options in (("Exact", {}), ("255 bins", {"max_bins": 255})):
            seconds, _, peak = run(Entry("", partial(c.ours, 200, 1, **options)), data)
            row[f"{title}: time, peak / input"] = (
                f"{duration(seconds)}, {peak / data[0].nbytes:.2f}"
            )
        yield row


GROUPS = (
    drop_in,
    drop_in_tables,
    predict,
    gradient,
    gradient_tables,
    family,
    sparse,
    contributions,
    subsample,
    scaling,
)
