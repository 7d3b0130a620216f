"""The command line, end to end, beside a script of pandas and LightGBM that does the same."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.measure import duration, seconds_of

_TRAIN = """train data.csv --target y -o model.json --algorithm gentle --n-estimators 100
--max-depth 5 --learning-rate 0.3 --max-bins 255"""
_PEER_READ = """
import lightgbm, pandas
X = pandas.read_csv("data.csv", engine="pyarrow", **{options})
y = X.pop("y")
y = y if y.dtype.kind == "i" else y == "yes"
X = X.astype({{name: "category" for name in X if name.startswith("k")}})
X = X.astype({{name: "int64" for name in X if name == "when"}})
"""
_PEER_TRAIN = """
from sklearn import metrics, model_selection
X_fit, X_test, y_fit, y_test = model_selection.train_test_split(X, y, test_size=0.2, stratify=y)
model = lightgbm.LGBMClassifier(
    n_estimators=100, max_depth=5, num_leaves=32, learning_rate=0.3, verbose=-1
)
p = model.fit(X_fit, y_fit).predict_proba(X_test)[:, 1]
metrics.roc_auc_score(y_test, p), metrics.average_precision_score(y_test, p)
print("accuracy", f"{((p > 0.5) == y_test).mean():.4f}")
model.fit(X, y).booster_.save_model("model.txt")
"""
_PEER_PREDICT = """
p = lightgbm.Booster(model_file="model.txt").predict(X)
pandas.DataFrame({"prediction": (p > 0.5) * 1, "p0": 1 - p, "p1": p}).to_csv("out.csv", index=False)
"""


def _timed(ours, peer, folder):
    """Median seconds, taken in turns since the machine's speed drifts; and the accuracies."""
    options = {"cwd": folder, "check": True, "capture_output": True, "text": True}
    runs = [partial(subprocess.run, [sys.executable, *each], **options) for each in (ours, peer)]
    outputs = [run().stdout.split() for run in runs]
    accuracies = [
        words[words.index("accuracy") + 1] if "accuracy" in words else "-" for words in outputs
    ]
    return np.median([[seconds_of(run) for run in runs] for _ in range(5)], axis=0), accuracies


def _tables():
    """Each table's name, rows, and options for writing it and for pandas to read it."""
    X, _, y, _ = datasets.synthetic(1_000_000, 21, 1)

    def kinds(column):
        return ("kind " + pl.Series(X[:, column].round().astype(int)).cast(str)).alias(f"k{column}")

    plain = pl.DataFrame(X[:, 1:]).with_columns(kinds(0), y=y)
    yield "numbers", plain, {}, {}
    yield (
        "decimal commas",
        plain,
        {"separator": ";", "decimal_comma": True},
        {"sep": ";", "decimal": ","},
    )
    seconds = np.random.default_rng(0).integers(16 * 10**8, 17 * 10**8, len(y))
    mixed = pl.DataFrame(X[:, :12]).with_columns(
        *map(kinds, range(12, 18)),
        flag=X[:, 18] > 0,
        gappy=pl.Series(np.where(X[:, 19] > 0, X[:, 20], np.nan)).fill_nan(None),
        when=pl.from_epoch(pl.Series(seconds)).dt.strftime("%Y-%m-%d %H:%M:%S"),
        y=np.where(y, "yes", "no"),
    )
    yield "mixed", mixed, {"null_value": "NA"}, {}


def command_line():
    """CSVs of a million rows and 21 columns. Training is a scored fit, then one of all rows."""
    for name, frame, writing, reading in _tables():
        with tempfile.TemporaryDirectory() as folder:
            frame.write_csv(f"{folder}/data.csv", float_precision=4, **writing)
            for command, script in (
                (_TRAIN, _PEER_TRAIN),
                ("predict model.json data.csv -o out.csv", _PEER_PREDICT),
            ):
                (ours, peer), accuracies = _timed(
                    ["-m", "stumpwise", *command.split()],
                    ["-c", _PEER_READ.format(options=reading) + script],
                    folder,
                )
                yield {
                    "Work": f"{command.split()[0]}, {name}",
                    "Ours": duration(ours),
                    "pandas and LightGBM": duration(peer),
                    "Ratio": f"{peer / ours:.2f}x",
                    "Accuracy: ours, peer": ", ".join(accuracies),
                }
