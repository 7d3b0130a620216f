"""The course of a fit, which all the boosting estimators share."""

import contextlib
import copy
import dataclasses
import os
import warnings
from collections.abc import Iterator
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from stumpwise.boosting.algorithms import Algorithm
from stumpwise.boosting.boosted import Boosted
from stumpwise.boosting.booster import Booster, Runner
from stumpwise.boosting.heldout import Outputs, Sample
from stumpwise.boosting.problem import Problem
from stumpwise.boosting.recipe import Recipe
from stumpwise.boosting.stopping import Score, boost_until_stale
from stumpwise.data.holdout import Split
from stumpwise.estimators import checks
from stumpwise.estimators.checkpoint import Checkpoint, keeping_rounds
from stumpwise.estimators.continuing import check_warm_start, earlier_rounds, renumbered
from stumpwise.estimators.early_stopping import read_stopping, users_validation
from stumpwise.estimators.endings import describe_ending
from stumpwise.estimators.fitted import Fitted
from stumpwise.estimators.inputs import TrainingData, read_training_data, record_columns
from stumpwise.estimators.progress import progress
from stumpwise.estimators.weak_learner import WeakLearner, read_weak_learner
from stumpwise.kernels.threads import thread_count
from stumpwise.model.ensemble import Ensemble


@dataclasses.dataclass(frozen=True)
class Fit:
    """A fit whose boosting is done."""

    data: TrainingData
    recipe: Recipe
    booster: Booster
    boosted: Boosted
    runner: Runner
    validation: Sample | None = None  # Rows that early stopping held out.
    splits: list[Split] | None = None  # For any pilots, if the user has chosen them.


class Boosting(Fitted):
    """Subclasses set the parameters, and say how a recipe is made and a fit is finished."""

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` as parameters."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _algorithm(self) -> type[Algorithm]:
        raise NotImplementedError

    def _complete(self, recipe: Recipe, problem: Problem) -> Recipe:
        """Add what only this kind of estimator knows."""
        raise NotImplementedError

    def _scoring(self, data: TrainingData, recipe: Recipe, X: Any) -> Score:
        """How held-out outputs are scored. They are for rows of `X`."""
        raise NotImplementedError

    def _finish(self, fit: Fit, held: Outputs | None = None) -> None:
        """Set this kind's fitted attributes. `held` are held-out outputs of like models, if any."""

    def _finish_plainly(self, fit: Fit) -> None:
        """The same, but with no calibration or other work on the rows."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        groups: Any = None,
        times: Any = None,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Boost on the rows of `X`.

        `sample_weight` counts each row so many times. `X_val`, `y_val` and `sample_weight_val` are
        the rows for early stopping. Wherever rows are held out, those with the same entry in
        `groups` stay together, or else those with the latest `times` are taken.

        `checkpoint` is a file that keeps the finished rounds, every 30 seconds and when the fit is
        stopped. If it exists, the fit goes on from it.
        """
        with self._restored_on_failure():
            keeper = None if checkpoint is None else Checkpoint(checkpoint)
            data = self._read(X, y, sample_weight, groups, times)
            self._fit_to(data, keeper, (X_val, y_val, sample_weight_val))
        return self

    def _weak_learner(self) -> WeakLearner:
        return read_weak_learner(self.__dict__, self._algorithm())

    @property
    def _is_warm(self) -> bool:
        return checks.one_of("warm_start", self.warm_start, [True, False]) and self._is_fitted

    def _fit_to(
        self, data: TrainingData, checkpoint: Checkpoint | None = None, given: Any = (None,) * 3
    ) -> None:
        """`given` are the user's validation rows, their targets and their weights."""
        n_rounds = checks.whole("n_estimators", self.n_estimators, 1)
        users = users_validation(self, data, *given)
        start = earlier_rounds(self, data, checkpoint, n_rounds, users)
        recipe = self._recipe(data, self.learning_rate, start)
        active, stopping = read_stopping(self, data, recipe, users, given[0])
        with progress(self.verbose, n_rounds - len(start or ())) as tick:
            runner = Runner(data.problem.n_threads, tick)
            booster = Booster(data.problem, recipe, active, start=start)
            with keeping_rounds(
                checkpoint, runner, lambda: self._unfinished(data, booster, runner)
            ):
                if stopping:
                    boosted = boost_until_stale(booster, runner, n_rounds, stopping)
                else:
                    runner.advance([booster], n_rounds)
                    boosted = booster.result()
                is_held_out = stopping and (active is not None or users)
                validation = stopping.sample if stopping and is_held_out else None
                self._finish(fit := Fit(data, recipe, booster, boosted, runner, validation))
        self._adopt(fit, n_rounds)

    def _check_settings(self, data: TrainingData) -> None:
        """Refuse now what a fit to these data would refuse."""
        checks.whole("n_estimators", self.n_estimators, 1)
        self._scoring(data, self._recipe(data, self.learning_rate), data.X)

    def _unfinished(self, data: TrainingData, booster: Booster, runner: Runner) -> Self:
        """A model of the rounds so far."""
        model, fit = copy.copy(self), Fit(data, booster.recipe, booster, booster.result(), runner)
        model._finish_plainly(fit)
        model._take_rounds(fit, len(fit.boosted))
        model.stop_reason_ = f"Unfinished: {len(model)} rounds, without calibration."
        return model

    @contextlib.contextmanager
    def _restored_on_failure(self) -> Iterator[None]:
        """An error or Ctrl-C leaves an earlier fit whole."""
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, times: Any = None
    ) -> TrainingData:
        learner, n_threads = self._weak_learner(), thread_count(checks.jobs(self.n_jobs))
        checks.whole_or_none("max_bins", self.max_bins, 2, 255)
        if groups is not None and times is not None:
            raise ValueError("Rows are held out by groups or by times; give only one of them.")
        if self._is_warm:
            check_warm_start(self, self._algorithm(), learner)
        data = read_training_data(
            self,
            X,
            y,
            sample_weight,
            n_threads=n_threads,
            is_outside=learner.outside is not None,
            schema=self._schema if self._is_warm else None,
            groups=groups,
            times=times,
        )
        record_columns(self, data.X)
        return data

    def _recipe(
        self, data: TrainingData, learning_rate: float, start: Boosted | None = None
    ) -> Recipe:
        problem, algorithm, learner = data.problem, self._algorithm(), self._weak_learner()
        tree = learner.settings(
            algorithm, problem.n_classes, problem.n_rows, problem.matrix.n_columns
        )
        problem.draws_columns |= learner.tree["max_features"] is not None
        rate = checks.positive("learning_rate", learning_rate)
        recipe = self._complete(Recipe(algorithm, rate, tree, outside=learner.outside), problem)
        if checks.is_whole(self.random_state):
            seed = checks.whole("random_state", self.random_state, 0, 2**32 - 1)
        elif start:
            seed = start.seed
        else:
            random = check_random_state(self.random_state)
            is_random = recipe.subsample != 1 or tree.max_features or learner.outside is not None
            seed = random.randint(2**31 - 1) if is_random or not problem.n_classes else 0
        return dataclasses.replace(recipe, seed=seed)

    def _take_rounds(self, fit: Fit, n_rounds: int) -> None:
        boosted, schema = fit.boosted, fit.data.schema
        if schema and schema.terms and isinstance(boosted.members, Ensemble):
            schema = schema.with_terms_among(boosted.members.feature)
        self._boosted, self._schema = renumbered(boosted, fit.data.schema, schema), schema
        self._n_rounds_asked, self._tree, self._notes = n_rounds, fit.recipe.tree, {}

    def _adopt(self, fit: Fit, n_rounds: int) -> None:
        self._take_rounds(fit, n_rounds)
        self.stop_reason_, failure = describe_ending(fit.boosted, fit.recipe)
        if failure:
            warnings.warn(f"{self.stop_reason_} {failure}", ConvergenceWarning, stacklevel=4)
