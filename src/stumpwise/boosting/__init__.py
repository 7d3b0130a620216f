"""The boosting loop, its algorithms and weak learners, and calibration."""
