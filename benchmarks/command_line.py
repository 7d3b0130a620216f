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
_PEER_TRAIN = """
import lightgbm, pandas
from sklearn import metrics, model_selection
X = pandas.read_csv("data.csv", engine="pyarrow").astype({"kind": "category"})
y = X.pop("y")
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
import lightgbm, pandas
X = pandas.read_csv("data.csv", engine="pyarrow").astype({"kind": "category"}).drop(columns="y")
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


def command_line():
    """A CSV of a million rows and 21 columns. Training is a scored fit, then one of all rows."""
    X, _, y, _ = datasets.synthetic(1_000_000, 21, 1)
    frame = pl.DataFrame(X[:, 1:]).with_columns(
        kind="kind " + pl.Series(X[:, 0].round().astype(int)).cast(str), y=y
    )
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(f"{folder}/data.csv", float_precision=4)
        for command, script in (
            (_TRAIN, _PEER_TRAIN),
            ("predict model.json data.csv -o out.csv", _PEER_PREDICT),
        ):
            (ours, peer), accuracies = _timed(
                ["-m", "stumpwise", *command.split()], ["-c", script], folder
            )
            yield {
                "Work": command.split()[0],
                "Ours": duration(ours),
                "pandas and LightGBM": duration(peer),
                "Ratio": f"{peer / ours:.1f}x",
                "Accuracy: ours, peer": ", ".join(accuracies),
            }
