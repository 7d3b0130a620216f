"""How early stopping and the search score held-out outputs. Greater is better."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from stumpwise.boosting.heldout import Outputs, census_of
from stumpwise.boosting.temperature import fit_link
from stumpwise.data.columns import take_rows
from stumpwise.data.spread import summed
from stumpwise.estimators import checks
from stumpwise.estimators.decisions import Decision
from stumpwise.kernels.buffers import Floats2D
from stumpwise.model.link import Link


class _Answers(BaseEstimator):
    """Stands in for the model before a scikit-learn scorer, with its answers already known."""

    def __init__(self, predictions: Any, probabilities: Any = None, classes: Any = None) -> None:
        self.predictions, self.probabilities, self.classes = predictions, probabilities, classes

    def predict(self, X: Any) -> Any:
        return self.predictions


class _RegressorAnswers(RegressorMixin, _Answers):
    pass


class _ClassifierAnswers(ClassifierMixin, _Answers):
    @property
    def classes_(self) -> Any:
        return self.classes

    def predict_proba(self, X: Any) -> Any:
        return self.probabilities


class _Scoring:
    def __init__(self, scoring: Any, X: Any) -> None:
        self.X, self.scorer, self.is_named = X, None, isinstance(scoring, str)
        if not (scoring is None or (isinstance(scoring, str) and scoring == "loss")):
            from sklearn.metrics import check_scoring

            if not (self.is_named or callable(scoring)):
                checks.refuse("scoring", scoring, "a scorer or the name of one")
            self.scorer = check_scoring(scoring=scoring)

    def _ask(self, answers: _Answers, outputs: Outputs, y: NDArray[Any]) -> float:
        assert self.scorer is not None
        X, weights = self.X, outputs.weights
        if outputs.samples[0].rows is not None and not hasattr(self.scorer, "get_metadata_routing"):
            X = take_rows(X, outputs.rows)
        options = {} if (weights == 1).all() else {"sample_weight": weights}
        try:
            score = float(self.scorer(answers, X, y, **options))
        except (ValueError, AttributeError) as error:
            raise ValueError(f"The 'scoring' parameter does not suit this task: {error}") from error
        if not np.isfinite(score):
            raise ValueError(f"scoring gave {score} on the {len(y)} held-out rows; hold out more.")
        return score


class RegressorScoring(_Scoring):
    """By default, minus the mean squared error."""

    def __call__(self, outputs: Outputs) -> float:
        if self.scorer:
            return self._ask(_RegressorAnswers(outputs.values), outputs, outputs.targets)
        squares, weight = summed(_sum_squares, outputs)
        return -float(squares / weight)

    def for_stopping(self, outputs: Outputs) -> list[float]:
        return [self(outputs)]


class ClassifierScoring(_Scoring):
    """By default, minus the log loss; with costs, minus the expected cost.

    A model that will be calibrated is judged by its calibrated probabilities.
    """

    def __init__(
        self,
        scoring: Any,
        X: Any,
        classes: NDArray[Any],
        link: Link,
        calibrates: bool,
        with_offsets: bool,
        decision: Decision,
    ) -> None:
        super().__init__(scoring, X)
        self.classes, self.link, self.decision = classes, link, decision
        self.calibrates, self.with_offsets = calibrates, with_offsets
        self.costs = decision.costs if scoring is None else None

    def __call__(self, outputs: Outputs) -> float:
        return self._score(outputs, self._calibrate(outputs))

    def for_stopping(self, outputs: Outputs) -> list[float]:
        """Cost or accuracy can stand still for many rounds in which the probabilities improve."""
        loss = self._calibrate(outputs)
        score = self._score(outputs, loss)
        if self.costs is None and not (self.is_named and self.scorer):
            return [score]
        return [score, -(self._mean_loss(outputs, None) if loss is None else loss)]

    def _calibrate(self, outputs: Outputs) -> float | None:
        """Fit the link and return its log loss, if the model will be calibrated."""
        if not self.calibrates:
            return None
        n_rows = census_of(outputs, len(self.classes)).n_observations
        self.link, loss = fit_link(self.link, outputs, n_rows, self.with_offsets)
        return loss

    def _mean_loss(self, outputs: Outputs, costs: Floats2D | None) -> float:
        loss, weight = summed(_sum_losses, outputs, self.link, self.decision, costs)
        return float(loss / weight)

    def _score(self, outputs: Outputs, calibrated_loss: float | None) -> float:
        if not self.scorer:
            if calibrated_loss is not None and self.costs is None:
                return -calibrated_loss
            return -self._mean_loss(outputs, self.costs)
        labels = outputs.targets
        probabilities = self.link.probabilities(outputs.values)
        classes, predicted = self.classes, self.decision.choose(probabilities)
        if self.is_named and len(classes) == 2:  # Such scorers take 1 for the positive class.
            order = np.array([1 - self.decision.positive, self.decision.positive])
            classes, labels, predicted = np.arange(2), order[labels], order[predicted]
            probabilities = probabilities[order]
        answers = _ClassifierAnswers(classes[predicted], probabilities.T, classes)
        return self._ask(answers, outputs, classes[labels])


def _sum_squares(outputs: Outputs) -> tuple[float, float]:
    return (outputs.weights * (outputs.values - outputs.targets) ** 2).sum(), outputs.weights.sum()


def _sum_losses(
    outputs: Outputs, link: Link, decision: Decision, costs: Floats2D | None
) -> tuple[float, float]:
    probabilities, labels = link.probabilities(outputs.values), outputs.targets
    losses = -np.log(probabilities[labels, np.arange(len(labels))])
    if costs is not None:
        # Cost moves in steps. A trace of log loss tells apart models that decide alike.
        trace = 1e-4 * np.abs(costs[costs != 0]).min(initial=1)
        losses = costs[labels, decision.choose(probabilities)] + trace * losses
    return (losses * outputs.weights).sum(), outputs.weights.sum()
