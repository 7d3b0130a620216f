"""`stumpwise cascade`: train, run and score Viola-Jones detectors."""
