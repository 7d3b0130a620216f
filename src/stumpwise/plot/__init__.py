"""Pictures of a fitted model. Each function draws on the matplotlib axes given, or on new ones."""

from stumpwise.plot.boundaries import boundary_grid, decision_boundary
from stumpwise.plot.cascades import cascade_features, detection_curves
from stumpwise.plot.columns import importances, step_function, step_functions
from stumpwise.plot.probabilities import reliability, threshold_curves
from stumpwise.plot.rounds import error_curves, margin_distribution

__all__ = [
    "boundary_grid",
    "cascade_features",
    "decision_boundary",
    "detection_curves",
    "error_curves",
    "importances",
    "margin_distribution",
    "reliability",
    "step_function",
    "step_functions",
    "threshold_curves",
]
