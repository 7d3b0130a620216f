"""What the classifiers share: calibration, decisions, and every kind of prediction."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from stumpwise.boosting import calibration
from stumpwise.boosting.heldout import Outputs, Sample, census_of
from stumpwise.boosting.pilots import Pilots
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.sampling import class_emphasis
from stumpwise.boosting.splits import pilot_splits, with_two_classes
from stumpwise.boosting.stopping import Score
from stumpwise.data.spread import kept
from stumpwise.estimators import checks, decisions, explaining
from stumpwise.estimators.base import Boosting, Fit
from stumpwise.estimators.decisions import Decision
from stumpwise.estimators.inputs import TrainingData, read_sample
from stumpwise.estimators.scoring import ClassifierScoring
from stumpwise.estimators.targets import class_position
from stumpwise.estimators.thresholds import find_threshold
from stumpwise.kernels.buffers import Floats, Floats2D
from stumpwise.model.link import Link

CALIBRATIONS = ("auto", "temperature", "sigmoid", None)
# How many rows outside the commonest class should be held out:
_RARE_FOR_CALIBRATION, _RARE_FOR_THRESHOLD = 100, 1000


class Classifying(ClassifierMixin, Boosting):
    _link: Link
    _decision: Decision
    _class_weight: Floats | None

    def _complete(self, recipe: Recipe, problem: Problem) -> Recipe:
        is_balanced = isinstance(self.subsample, str)
        if is_balanced and self.subsample != "balanced":
            checks.refuse(
                "subsample", self.subsample, "a share above 0 and at most 1, or 'balanced'"
            )
        if is_balanced and self.class_weight is not None:
            raise ValueError("subsample='balanced' already evens the classes; drop class_weight.")
        recipe = dataclasses.replace(
            recipe,
            subsample="balanced"
            if is_balanced
            else checks.positive("subsample", self.subsample, 1),
            class_weight=decisions.read_class_weight(self.class_weight, problem),
        )
        self._plain_decision(problem, recipe)  # Mistakes in it are refused before any work.
        return recipe

    def _calibration(self) -> str | None:
        return checks.one_of("calibration", self.calibration, CALIBRATIONS)  # type: ignore[no-any-return]

    def _fits_offsets(self, problem: Problem, recipe: Recipe) -> bool:
        return self._calibration() == "sigmoid" or class_emphasis(problem, recipe) is not None

    def _plain_decision(self, problem: Problem, recipe: Recipe) -> Decision:
        """The decision, but for a threshold that has yet to be found."""
        costs = decisions.read_costs(self.costs, problem.classes)
        threshold = decisions.read_threshold(self.threshold, problem.n_classes)
        if costs is not None and threshold is not None:
            raise ValueError("costs and threshold each decide the class; set only one of them.")
        positive = problem.n_classes - 1
        if self.pos_label is not None:
            positive = class_position(self.pos_label, problem.classes, "pos_label")
        # Without calibration the probabilities themselves still carry the class weights.
        is_weighted = self._calibration() and costs is None and threshold is None
        emphasis = class_emphasis(problem, recipe) if is_weighted else None
        return Decision(
            emphasis, costs, threshold if isinstance(threshold, float) else None, positive
        )

    def _scoring(self, data: TrainingData, recipe: Recipe, X: Any) -> Score:
        problem = data.problem
        return ClassifierScoring(
            self.scoring,
            X,
            problem.classes,
            recipe.algorithm(problem.n_classes, 1.0).link(),
            self._calibration() is not None,
            self._fits_offsets(problem, recipe),
            self._plain_decision(problem, recipe),
        )

    def _finish(self, fit: Fit, held: Outputs | None = None) -> None:
        problem, boosted, method = fit.data.problem, fit.boosted, self._calibration()
        self._finish_plainly(fit)
        decision = self._decision
        requirement = decisions.read_threshold(self.threshold, problem.n_classes)
        needs_threshold = isinstance(requirement, tuple)
        with_offsets = self._fits_offsets(problem, fit.recipe)
        link = (
            None if method and len(boosted) and problem.n_classes > 1 else boosted.algorithm.link()
        )
        if not link and method == "auto" and not (held or needs_threshold or fit.validation):
            link = calibration.link_from_training_rows(fit.booster, boosted, with_offsets)
        fit.booster.retire()
        is_users, pilots = False, None
        if held and census_of(held, problem.n_classes).n_classes_present < 2:
            held = None
        if needs_threshold or not (link or held):
            held, is_users, pilots = self._held_out(fit, needs_threshold)
        if not link:
            link = boosted.algorithm.link()
            if held:
                link = calibration.link_from_held_out(
                    problem, fit.recipe, link, held, with_offsets, is_users
                )
        if isinstance(requirement, tuple):
            threshold, self.threshold_n_positives_ = find_threshold(
                requirement, decision.positive, problem, boosted, link, held, pilots
            )
            decision = dataclasses.replace(decision, threshold=threshold)
        self._link, self._decision = link, decision

    def _finish_plainly(self, fit: Fit) -> None:
        self.classes_, self._link = fit.data.problem.classes, fit.boosted.algorithm.link()
        self._decision = self._plain_decision(fit.data.problem, fit.recipe)
        self._class_weight = fit.recipe.class_weight
        self.__dict__.pop("threshold_n_positives_", None)

    def _held_out(
        self, fit: Fit, for_threshold: bool
    ) -> tuple[Outputs | None, bool, Pilots | None]:
        """Held-out scores; whether they are of the user's validation rows; and any pilots."""
        problem, sample = fit.data.problem, fit.validation
        if sample:
            census, is_users = census_of(sample, problem.n_classes), fit.booster.active is None
            is_enough = census.n_rows >= calibration.ENOUGH_ROWS and not for_threshold
            if (is_enough or is_users) and census.n_classes_present > 1:
                return kept(Sample.scored, sample, fit.boosted), is_users, None
        n_rare, n_folds = (_RARE_FOR_THRESHOLD, 5) if for_threshold else (_RARE_FOR_CALIBRATION, 3)
        splits = fit.splits or pilot_splits(problem, n_rare, calibration.ENOUGH_ROWS, n_folds)
        splits = splits if for_threshold else with_two_classes(problem, splits)
        pilots = Pilots(problem, fit.recipe, fit.boosted, splits, fit.runner)
        return pilots.held_out(), False, pilots

    @property
    def n_classes_(self) -> int:
        return self._fitted.algorithm.n_classes

    @property
    def temperature_(self) -> float:
        """The factor that calibration puts on the scores."""
        assert self._fitted is not None
        return self._link.temperature

    @property
    def threshold_(self) -> float:
        """The least probability of `pos_label` at which it is predicted."""
        if not self._is_fitted or self._decision.threshold is None:
            raise AttributeError("Only a model that was fitted with a threshold has threshold_.")
        return self._decision.threshold

    def _scores(self, X: Any) -> Floats2D:
        return self._fitted.scores(*self._inputs(X))

    def _staged_scores(self, X: Any) -> Iterator[Floats2D]:
        return self._fitted.staged_scores(*self._inputs(X))

    def _by_row(self, scores: Floats2D) -> NDArray[np.float64]:
        return scores[0] if self.n_classes_ == 2 else np.ascontiguousarray(scores.T)

    def _probabilities(self, scores: Floats2D) -> Floats2D:
        return self._link.probabilities(scores).T

    def _predictions(self, scores: Floats2D) -> NDArray[Any]:
        return self.classes_.take(self._decision.choose(self._link.probabilities(scores)))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class, unless `class_weight`, `costs` or `threshold` says otherwise."""
        return self._predictions(self._scores(X))

    def predict_proba(self, X: Any) -> Floats2D:
        """The probability of each of `classes_`."""
        return self._probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats2D:
        return np.log(self.predict_proba(X))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """The scores over the total vote, as in scikit-learn. Two classes have one score."""
        boosted = self._fitted
        return self._by_row(boosted.algorithm.decision(self._scores(X), boosted.total_vote))

    def raw_score(self, X: Any) -> NDArray[np.float64]:
        """The papers' F(x): the sum of the rounds' steps. Two classes have one score."""
        return self._by_row(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        yield from map(self._predictions, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats2D]:
        """The probabilities after each round, all with the whole model's calibration."""
        yield from map(self._probabilities, self._staged_scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[NDArray[np.float64]]:
        totals = self._fitted.column("alpha").cumsum()
        for scores, total in zip(self._staged_scores(X), totals, strict=True):
            yield self._by_row(self._fitted.algorithm.decision(scores, total))

    def staged_raw_score(self, X: Any) -> Iterator[NDArray[np.float64]]:
        for scores in self._staged_scores(X):
            yield self._by_row(scores.copy())

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        from sklearn.metrics import accuracy_score

        for predictions in self.staged_predict(X):
            yield accuracy_score(y, predictions, sample_weight=sample_weight)

    def margins(self, X: Any, y: Any) -> Floats:
        """Each row's vote for its label less the largest for another, over the most it could be."""
        boosted, (inputs, n_threads) = self._fitted, self._inputs(X)
        labels = read_sample(inputs, y, None, self.classes_).targets
        return boosted.margins(inputs, labels, n_threads)

    def contributions(self, X: Any) -> NDArray[np.float64]:
        """Each column's exact Shapley value, then the base. They sum to `decision_function`.

        The shape is (rows, columns + 1), or with over two classes (rows, classes, columns + 1).
        """
        return explaining.contributions(self, X)

    def suspect_rows(self, X: Any, y: Any) -> NDArray[np.intp]:
        """The positions of the training rows, those likeliest to have a wrong label first."""
        boosted, (inputs, n_threads) = self._fitted, self._inputs(X)
        labels = read_sample(inputs, y, None, self.classes_).targets
        scores = explaining.mean_staged_scores(boosted, inputs, n_threads)
        return np.argsort(boosted.algorithm.leads(scores, labels), kind="stable")

    def staged_sample_weights(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """The row weights that each round saw, summing to 1; the first are the initial ones.

        Where each class has its own tree, a row's weight is the sum over those.
        """
        boosted, (inputs, n_threads) = self._fitted, self._inputs(X)
        sample = read_sample(inputs, y, sample_weight, self.classes_)
        initial = sample.weights * (
            1 if self._class_weight is None else self._class_weight[sample.targets]
        )
        log_initial = np.log(initial, out=np.full(len(initial), -np.inf), where=initial > 0)
        before = np.zeros((boosted.algorithm.n_scores, len(initial)))
        for after in boosted.staged_scores(inputs, n_threads):
            logs = boosted.algorithm.log_weights(before, sample.targets) + log_initial
            weights, before = np.exp(logs - logs.max()).sum(axis=0), after
            yield weights / weights.sum()
