import numpy as np
import pytest

import stumpwise
from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from tests.support import blobs


@pytest.mark.parametrize(
    "model",
    [
        AdaBoostClassifier(algorithm="gentle", max_depth=2, subsample=0.7, random_state=0),
        AdaBoostClassifier(algorithm="logit", early_stopping=True, class_weight="balanced"),
        AdaBoostRegressor(random_state=0, learning_rate=0.1),
    ],
    ids=str,
)
def test_an_interrupted_fit_resumes(model, tmp_path, interrupt_at):
    (X, y), path = blobs(n_classes=3), tmp_path / "checkpoint.json"
    expected = model.fit(X, y).predict(X), model.estimator_errors_
    with interrupt_at(7), pytest.raises(KeyboardInterrupt):
        model.fit(X, y, checkpoint=path)
    assert len(stumpwise.load(path)) == 7
    with interrupt_at(3):  # A fit from the start would be stopped.
        model.fit(X, y, checkpoint=path)
    np.testing.assert_allclose(model.predict(X), expected[0])
    np.testing.assert_allclose(model.estimator_errors_, expected[1])


def test_only_the_same_fit_may_use_a_checkpoint(tmp_path):
    (X, y), path = blobs(), tmp_path / "checkpoint.json"
    model = AdaBoostClassifier(n_estimators=5).fit(X, y, checkpoint=path)
    with pytest.raises(ValueError, match="other data"):
        model.fit(X, 1 - y, checkpoint=path)
    with pytest.raises(ValueError, match="max_depth=None, not 2"):
        AdaBoostClassifier(max_depth=2).fit(X, y, checkpoint=path)
    model.save(path)
    with pytest.raises(ValueError, match="finished model"):
        model.fit(X, y, checkpoint=path)


def test_a_checkpoint_knows_the_rows_that_were_held_out(tmp_path):
    X, y = blobs()
    numbers, model = np.arange(len(y)), AdaBoostClassifier(n_estimators=5, early_stopping=True)
    moments = 1.8e9 + numbers / 1000
    for cause, given, other in (
        ("groups", {"groups": numbers % 20}, {"groups": numbers // 20}),
        ("times", {"times": moments}, {"times": moments[::-1]}),
        ("validation rows", {"X_val": X[:50], "y_val": y[:50]}, {"X_val": X[50:], "y_val": y[50:]}),
    ):
        path = tmp_path / f"{cause}.json"
        model.fit(X, y, **given, checkpoint=path).fit(X, y, **given, checkpoint=path)
        for arguments in (other, {}):
            with pytest.raises(ValueError, match=f"with other {cause}"):
                model.fit(X, y, **arguments, checkpoint=path)
        with pytest.raises(ValueError, match="other data"):
            model.fit(X + 1, y, **given, checkpoint=path)
