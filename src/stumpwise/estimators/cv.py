"""Estimators that choose their own algorithm, tree size, learning rate and rounds."""

import time
from typing import Any, ClassVar, Self

from stumpwise.boosting.booster import Booster, Runner
from stumpwise.boosting.race import Entrant, Race
from stumpwise.estimators import checks
from stumpwise.estimators.base import Boosting, Fit
from stumpwise.estimators.candidates import SEARCHED, as_options, candidates
from stumpwise.estimators.checkpoint import Checkpoint, keeping_rounds
from stumpwise.estimators.classifier import AdaBoostClassifier
from stumpwise.estimators.classifying import Classifying
from stumpwise.estimators.continuing import earlier_rounds
from stumpwise.estimators.folds import search_splits, wider_splits
from stumpwise.estimators.inputs import TrainingData, record_columns
from stumpwise.estimators.progress import progress
from stumpwise.estimators.regressor import AdaBoostRegressor, Regressing
from stumpwise.estimators.weak_learner import TREE_DEFAULTS, WeakLearner

_ROUNDS_WITHOUT_SPLITS = 100


class _Searching(Boosting):
    _plain_class: ClassVar[Any]
    _default_rounds: ClassVar[int]

    def fit(  # type: ignore[override]
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, times: Any = None
    ) -> Self:
        """Search, then fit the best settings to all rows.

        Rows with the same entry in `groups` are held out together. With `times`, each candidate
        is scored on rows later than those it trained on.
        """
        with self._restored_on_failure():
            started = time.perf_counter()
            self._fit_to(
                self._read(X, y, sample_weight, groups, times), None, (X, y, groups), started
            )
        return self

    _is_warm = False

    def _weak_learner(self) -> WeakLearner:
        return WeakLearner(TREE_DEFAULTS)

    def _fit_to(
        self,
        data: TrainingData,
        checkpoint: Checkpoint | None = None,
        given: Any = (None,) * 3,
        started: float | None = None,
    ) -> None:
        """`given` are X, y and the groups, for a splitter of the user's."""
        (allowed, most_rounds), problem = self._rounds(), data.problem
        budget = (
            None if self.time_budget is None else checks.positive("time_budget", self.time_budget)
        )
        deadline = budget and (started or time.perf_counter()) + budget
        tried = candidates(self.__dict__, problem)
        entrants, splits = (
            [self._entrant(data, each) for each in tried],
            search_splits(self.cv, data, *given),
        )
        with progress(self.verbose, None) as tick:
            runner, winner = Runner(problem.n_threads, tick), entrants[0]
            if splits:
                winner = Race(problem, splits, runner, most_rounds, allowed, deadline).run(entrants)
            if self.cv is None and not budget and (more := wider_splits(problem, winner.outputs)):
                entrants = [self._entrant(data, each) for each in tried]
                winner = Race(problem, more, runner, most_rounds, allowed).run(entrants)
            n_rounds = winner.best_rounds or min(_ROUNDS_WITHOUT_SPLITS, most_rounds)
            n_rounds = n_rounds if not allowed or n_rounds in allowed else min(allowed)
            self.best_params_ = tried[entrants.index(winner)] | {"n_estimators": n_rounds}
            plain = self._plain(self.best_params_)
            record_columns(plain, data.X)
            start = earlier_rounds(plain, data, checkpoint, n_rounds)
            booster = Booster(problem, winner.recipe, start=start)
            with keeping_rounds(
                checkpoint, runner, lambda: plain._unfinished(data, booster, runner)
            ):
                runner.advance([booster], n_rounds)
                users = None if self.cv is None else splits
                fit = Fit(data, winner.recipe, booster, booster.result(), runner, splits=users)
                self._finish(fit, winner.outputs)
        self._adopt(fit, n_rounds)
        self.best_score_ = winner.best_score if splits else None
        self.cv_results_ = _results(tried, entrants) if splits else {"params": []}

    def _check_settings(self, data: TrainingData) -> None:
        self._rounds()
        for each in candidates(self.__dict__, data.problem):
            self._entrant(data, each)

    def _rounds(self) -> tuple[list[int] | None, int]:
        """The numbers of rounds that may be chosen, if the user gave any; and the most."""
        if self.n_estimators is None:
            return None, checks.whole_or_none(
                "max_rounds", self.max_rounds, 1
            ) or self._default_rounds
        allowed = [
            checks.whole("n_estimators", n, 1)
            for n in as_options("n_estimators", self.n_estimators)
        ]
        return allowed, max(allowed)

    def _plain(self, candidate: dict[str, Any]) -> Any:
        """An estimator that does not search, with this one's settings and a candidate's."""
        names = self._plain_class().get_params().keys() - {*SEARCHED, "n_estimators"}
        shared = {
            name: value for name, value in self.get_params(deep=False).items() if name in names
        }
        seed = 0 if self.random_state is None else self.random_state
        return self._plain_class(**shared | {"random_state": seed} | candidate)

    def _entrant(self, data: TrainingData, candidate: dict[str, Any]) -> Entrant:
        plain = self._plain(candidate)
        recipe = plain._recipe(data, plain.learning_rate)
        return Entrant(recipe, plain._scoring(data, recipe, data.X))

    @property
    def best_estimator_(self) -> Any:
        """The fitted model, as an estimator with the chosen settings and no search."""
        assert self._fitted is not None
        plain = self._plain(self.best_params_)
        fitted = self.__dict__.keys() - self.get_params(deep=False).keys()
        own = fitted - {"best_params_", "best_score_", "cv_results_", "_metadata_request"}
        vars(plain).update({name: self.__dict__[name] for name in own})
        return plain


def _results(tried: list[dict[str, Any]], entrants: list[Entrant]) -> dict[str, list[Any]]:
    order = sorted(entrants, key=lambda each: (each.outcome != "chosen", -each.best_score))
    return {
        "params": [
            own | {"n_estimators": e.best_rounds} for own, e in zip(tried, entrants, strict=True)
        ],
        "mean_test_score": [each.best_score for each in entrants],
        "rank_test_score": [order.index(each) + 1 for each in entrants],
        "rounds_tried": [max(each.scores) for each in entrants],
        "outcome": [each.outcome for each in entrants],
    }


class AdaBoostClassifierCV(_Searching, Classifying):
    """An `AdaBoostClassifier` that chooses its settings by validation.

    It bins once, races the candidates on held-out rows, drops those that fall behind, and fits the
    winner to all rows. Parameters not listed here mean what they do in `AdaBoostClassifier`.

    Parameters
    ----------
    algorithm, n_estimators, learning_rate, max_depth, max_leaf_nodes : default=None
        None is searched for. One value fixes it, and a list gives the values to try.
    min_samples_leaf, max_features : default=None
        The same; None lets each candidate use what suits it.
    scoring : str or callable, default=None
        A scikit-learn scorer. By default the log loss, or with `costs` the expected cost.
    cv : int, splitter or iterable of splits, default=None
        By default five folds of a small table, and fewer of a larger one.
    time_budget : float, default=None
        About how many seconds the whole fit may take. Without it the result is the same each run.
    max_rounds : int, default=None
        The most rounds that the search may choose; 1,600 unless given.

    Attributes
    ----------
    best_params_ : dict
    best_score_ : float
    best_estimator_ : AdaBoostClassifier
    cv_results_ : dict of lists
        For each candidate: its settings, best score and rank, how far it ran, and why it stopped.
    """

    _plain_class, _default_rounds = AdaBoostClassifier, 1600

    def __init__(
        self,
        *,
        algorithm: Any = None,
        n_estimators: Any = None,
        learning_rate: Any = None,
        max_depth: Any = None,
        max_leaf_nodes: Any = None,
        min_samples_leaf: Any = None,
        max_features: Any = None,
        scoring: Any = None,
        cv: Any = None,
        time_budget: float | None = None,
        max_rounds: int | None = None,
        criterion: str | None = None,
        max_bins: int | None = 255,
        calibration: str | None = "auto",
        subsample: float | str = 1.0,
        class_weight: Any = None,
        costs: Any = None,
        threshold: Any = None,
        pos_label: Any = None,
        categorical_features: Any = None,
        text_features: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | str = False,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())


class AdaBoostRegressorCV(_Searching, Regressing):
    """An `AdaBoostRegressor` that chooses its settings by validation.

    See `AdaBoostClassifierCV`. It searches `loss` in place of `algorithm`, scores by the squared
    error, and chooses at most 200 rounds unless `max_rounds` is given.
    """

    _plain_class, _default_rounds = AdaBoostRegressor, 200

    def __init__(
        self,
        *,
        loss: Any = None,
        n_estimators: Any = None,
        learning_rate: Any = None,
        max_depth: Any = None,
        max_leaf_nodes: Any = None,
        min_samples_leaf: Any = None,
        max_features: Any = None,
        scoring: Any = None,
        cv: Any = None,
        time_budget: float | None = None,
        max_rounds: int | None = None,
        max_bins: int | None = 255,
        subsample: float = 1.0,
        categorical_features: Any = None,
        text_features: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | str = False,
        random_state: Any = None,
    ) -> None:
        self._keep(locals())
