"""The drop-in classifier."""

from typing import Any

from stumpwise.boosting.algorithms import ALGORITHMS, Algorithm
from stumpwise.estimators import checks
from stumpwise.estimators.classifying import Classifying


class AdaBoostClassifier(Classifying):
    """AdaBoost for two classes or many; a replacement for scikit-learn's class of this name.

    Parameters
    ----------
    estimator : estimator, default=None
        The weak learner. None is the built-in tree. A `DecisionTreeClassifier` or `DecisionStump`
        is read as a description and grown by the engine; anything else is boosted as given.
    n_estimators : int, default=50
        The most rounds of boosting.
    learning_rate : float, default=1.0
        The factor on each round's step.
    algorithm : {"SAMME", "SAMME.R", "M1", "discrete", "real", "gentle", "logit"}, default="SAMME"
        In any letter case.
    max_depth : int, default=None
        The built-in tree's depth: 1, unless `max_leaf_nodes` is set.
    max_leaf_nodes : int, default=None
        Grow the tree best first, to so many leaves.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, as a number or a share.
    max_features : int, float, "sqrt" or "log2", default=None
        How many random columns each split chooses among.
    criterion : {"gini", "entropy", "error"}, default=None
        None is the algorithm's own.
    max_bins : int, default=None
        None gives exact splits. Up to 255: splits only at the edges of so many bins.
    calibration : {"auto", "temperature", "sigmoid", None}, default="auto"
        How scores become probabilities. "auto" fits one temperature, on held-out rows if the model
        could memorise. The next two always hold rows out, and "sigmoid" adds an offset per class.
    subsample : float or "balanced", default=1.0
        The share of the rows that each round sees. "balanced" draws as many of each class as the
        smallest has (RUSBoost).
    class_weight : "balanced" or dict, default=None
        Scales the initial row weights, and the probabilities that `predict` compares.
    costs : dict of dicts or square array, default=None
        `costs[true][predicted]`. `predict` then picks the least expected cost.
    threshold : float or dict, default=None
        For two classes: the probability from which `pos_label` is predicted, or a requirement such
        as `{"recall": 0.95}` or `{"precision": 0.9}`, to be met on held-out rows.
    pos_label : label, default=None
        The positive class; by default the last of `classes_`.
    early_stopping : bool or "auto", default=False
        Keep the round that scores best on validation rows. "auto" does so above 10,000 rows.
    validation_fraction : float, int or None, default=0.1
        The share or number of rows to hold out for that. None scores the training rows.
    n_iter_no_change : int, default=10
        Stop after so many rounds without a gain of `tol`.
    scoring : str or callable, default=None
        A scikit-learn scorer for early stopping. By default the log loss, or the expected cost.
    tol : float, default=1e-7
    categorical_features, text_features : names, positions or a mask, default=None
        Columns of categories, beside those whose type says so; and columns of free text.
    warm_start : bool, default=False
        Add rounds to a fitted or loaded model, up to `n_estimators`.
    n_jobs : int, default=None
        Threads; None is all usable cores. The model does not depend on it.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int or RandomState, default=None
        Seeds `subsample`, `max_features` and outside learners. Nothing else is random.
    base_estimator : estimator, default=None
        An older name for `estimator`.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        algorithm: str = "SAMME",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        max_features: float | str | None = None,
        criterion: str | None = None,
        max_bins: int | None = None,
        calibration: str | None = "auto",
        subsample: float | str = 1.0,
        class_weight: Any = None,
        costs: Any = None,
        threshold: Any = None,
        pos_label: Any = None,
        early_stopping: bool | str = False,
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        scoring: Any = None,
        tol: float = 1e-7,
        categorical_features: Any = None,
        text_features: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: bool | int | str = False,
        random_state: Any = None,
        base_estimator: Any = None,
    ) -> None:
        self._keep(locals())

    def _algorithm(self) -> type[Algorithm]:
        return ALGORITHMS[checks.one_of("algorithm", self.algorithm, ALGORITHMS)]
