"""A model's scores on rows whose answers are known, as numbers and as text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from stumpwise.cli.dataset import Dataset
from stumpwise.cli.messages import shown
from stumpwise.data.columns import Source
from stumpwise.data.matrix import Matrix
from stumpwise.inspection.document import Section
from stumpwise.kernels.threads import thread_count

_MOST_CLASSES_SHOWN = 12
_TITLES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "expected_cost": "expected cost",
    "rmse": "root mean square error",
    "mae": "mean absolute error",
    "r2": "R squared",
}


def baseline_of(data: Dataset, is_classifier: bool) -> float:
    """The best constant answer: the position of the commonest class, or the mean."""
    if is_classifier:
        return int(
            np.bincount(
                data.y[data.y >= 0], None if data.weights is None else data.weights[data.y >= 0]
            ).argmax()
        )
    return float(np.average(data.y, weights=data.weights))


def score(model: Any, data: Dataset, baseline: float | None) -> dict[str, Any]:
    """A classifier's targets are class positions. Without a `baseline`, these rows give it."""
    is_classifier = hasattr(model, "classes_")
    baseline = baseline_of(data, is_classifier) if baseline is None else baseline
    weights = np.ones(len(data.y)) if data.weights is None else data.weights
    measure = _classification if is_classifier else _regression
    return {"rows": len(data.y), **measure(model, data.X, data.y, weights, baseline)}


def _regression(model: Any, X: Any, y: NDArray[Any], weights: Any, baseline: Any) -> dict[str, Any]:
    scores = {}
    for prefix, predictions in (("", model.predict(X)), ("baseline_", baseline)):
        square = np.average((y - predictions) ** 2, weights=weights)
        spread = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
        scores[prefix + "rmse"] = float(np.sqrt(square))
        scores[prefix + "mae"] = float(np.average(np.abs(y - predictions), weights=weights))
        scores[prefix + "r2"] = float(1 - square / spread) if spread else None  # type: ignore[assignment]
    return scores


def _classification(
    model: Any, X: Any, y: NDArray[Any], weights: Any, baseline: Any
) -> dict[str, Any]:
    probabilities, decision, n = model.predict_proba(X), model._decision, len(model.classes_)
    predicted, is_known = decision.choose(probabilities.T), y >= 0
    # The last line is for labels that the model never saw.
    confusion = np.bincount(y % (n + 1) * n + predicted, weights, n * (n + 1)).reshape(-1, n)
    hits, actual, claimed = confusion.diagonal(), confusion.sum(axis=1)[:n], confusion.sum(axis=0)
    own = probabilities[is_known, y[is_known]]
    judged = [decision.positive] if n == 2 else np.flatnonzero(actual).tolist()
    ranked = [k for k in judged if 0 < (y == k).sum() < len(y)]

    def mean(values: list[Any]) -> float | None:
        return float(np.mean(values)) if values else None

    def ranking(metric: Any) -> float | None:
        return mean([metric(y == k, probabilities[:, k], sample_weight=weights) for k in ranked])

    scores = {
        "accuracy": float(hits.sum() / confusion.sum()),
        "baseline_accuracy": float(actual[baseline] / confusion.sum()),
        "precision": mean([hits[k] / (claimed[k] or 1) for k in judged if claimed[k] or n > 2]),
        "recall": mean([hits[k] / actual[k] for k in judged if actual[k]]),
        "roc_auc": ranking(metrics.roc_auc_score),
        "average_precision": ranking(metrics.average_precision_score),
        "log_loss": float(np.average(-np.log(own), weights=weights[is_known]))
        if len(own)
        else None,
        "classes": model.classes_.tolist(),
        "positive_class": model.classes_.tolist()[decision.positive] if n == 2 else None,
        "confusion_matrix": (
            confusion[:n] if (weights % 1).any() else confusion[:n].astype(int)
        ).tolist(),
    }
    if decision.costs is not None and actual.sum():
        scores["expected_cost"] = float((confusion[:n] * decision.costs).sum() / actual.sum())
        scores["baseline_expected_cost"] = float(
            actual @ decision.costs[:, baseline] / actual.sum()
        )
    return scores


def sections(scores: dict[str, Any], heading: str) -> list[Section]:
    is_classifier = "classes" in scores
    rows = [["", "model", "majority class" if is_classifier else "mean"]]
    for key, title in _TITLES.items():
        if key in scores:
            baseline = _figure(scores[f"baseline_{key}"]) if f"baseline_{key}" in scores else ""
            rows.append([title, _figure(scores[key]), baseline])
    if not is_classifier:
        return [Section(heading, table=rows)]
    names, positive = [shown(label, 20) for label in scores["classes"]], scores["positive_class"]
    subject = "means over the classes" if positive is None else f"for {shown(positive)}"
    main = Section(heading, [f"Precision, recall and ranking scores are {subject}."], rows)
    if len(names) > _MOST_CLASSES_SHOWN:
        return [main, Section("Confusion matrix", ["It is too wide to print; --json has it."])]
    counts = (
        [name, *(f"{n:,.0f}" if n % 1 == 0 else f"{n:,.4g}" for n in line)]
        for name, line in zip(names, scores["confusion_matrix"], strict=True)
    )
    return [main, Section("Confusion matrix", table=[["true \\ predicted", *names], *counts])]


def describe(scores: dict[str, Any], heading: str) -> str:
    return "\n".join(section.text() for section in sections(scores, heading))


def _figure(value: float | None) -> str:
    return (
        "undefined"
        if value is None
        else f"{value:.4f}"
        if 0.001 <= abs(value) < 100 or not value
        else f"{value:,.5g}"
    )


def fingerprint(model: Any, data: Dataset, encoded: Matrix | None = None) -> str:
    """The same for the same rows and answers, in any order and however the file spells them."""
    matrix = encoded or model._schema.encode(Source(data.X))
    hashes = matrix.row_hashes(thread_count(model.n_jobs)).view(np.uint64)
    answers = (data.y.astype(np.float32) + 0).view(np.uint32) | np.uint64(2**32)
    return f"{len(hashes)}-{(hashes * (2 * answers + 1)).sum():016x}"
