"""The estimators, for Dask arrays and data frames on a dask.distributed cluster."""

from stumpwise import extras

extras.require("distributed", "dask", "stumpwise.dask")

from stumpwise.dask.estimators import AdaBoostClassifier, AdaBoostRegressor  # noqa: E402

__all__ = ["AdaBoostClassifier", "AdaBoostRegressor"]
