"""Weak learners: the built-in tree or any estimator, on weighted or resampled rows."""
