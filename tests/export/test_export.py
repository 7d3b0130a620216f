import ctypes
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from stumpwise import AdaBoostClassifier, AdaBoostRegressor
from stumpwise.export import to_c, to_onnx
from tests.support import ALGORITHMS, awkward_table, blobs, may_end_early

NASTY = ["*/ int x; /*", '"); abort(); //\n', "??/", "back\\slash", "東京", "$names"]


def run_onnx(model, frame, folder):
    proto = to_onnx(model)
    onnx.checker.check_model(proto, full_check=True)
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    if session.get_inputs()[0].name == "X":
        return session.run(None, {"X": frame.to_numpy(float)})
    return session.run(
        None,
        {
            name: (c.to_numpy(float) if c.dtype.kind == "f" else c.fillna("").to_numpy(object))[
                :, None
            ]
            for name, c in frame.items()
        },
    )


def run_c(model, frame, folder):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    (folder / "model.c").write_text(to_c(model))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "model.c", "-o", "model.so", "-lm"], cwd=folder, check=True)
    library = ctypes.CDLL(folder / "model.so")
    library.stumpwise_category.restype = ctypes.c_double
    names = (ctypes.c_char_p * frame.shape[1]).in_dll(library, "stumpwise_feature_names")
    assert [name.decode() for name in names] == list(frame)
    columns = [
        c
        if c.dtype.kind == "f"
        else [library.stumpwise_category(at, text.encode()) for text in c.fillna("")]
        for at, (_, c) in enumerate(frame.items())
    ]
    rows = np.column_stack(columns)
    if not hasattr(model, "classes_"):
        library.stumpwise_predict.restype = ctypes.c_double
        return [[library.stumpwise_predict(row.ctypes) for row in rows]]
    probabilities = np.empty((len(rows), model.n_classes_))
    chosen = [
        library.stumpwise_predict(row.ctypes, out.ctypes)
        for row, out in zip(rows, probabilities, strict=True)
    ]
    return model.classes_[chosen], probabilities


def table(n_classes, has_strings):
    X, y = awkward_table(0, 600, n_classes)
    X[:, 3] = np.random.default_rng(0).integers(20, size=600) * 7 + y * (X[:, 0] > 0) - 30
    frame = pd.DataFrame(X, columns=NASTY)
    if has_strings:
        frame[NASTY[1]] = frame[NASTY[1]].map(lambda value: NASTY[int(value) % 6], "ignore")
    return frame, np.array(["no", "ye*/s", "マ"])[y] if has_strings else y


def probes(model, frame):
    """The table; and rows at and next to every split, with gaps, and with unseen categories."""
    trees, parts = model._boosted.members, [frame]
    for column, name in enumerate(frame):
        cuts = trees.threshold[(trees.feature == column) & ~np.isnan(trees.threshold)]
        values = [
            *cuts,
            *np.nextafter(cuts, -np.inf),
            *np.nextafter(cuts, np.inf),
            *[np.nan, -np.inf, np.inf, 0.5] * 9,
        ]
        values = values if frame[name].dtype.kind == "f" else ["unseen", None] * 20
        parts.append(
            frame.sample(len(values), replace=True, random_state=0).assign(**{name: values})
        )
    return pd.concat(parts)


@may_end_early
@pytest.mark.parametrize("run", [run_onnx, run_c])
@pytest.mark.parametrize("has_strings", [False, True])
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        *((n, {"algorithm": name, "max_depth": 3}) for name in ALGORITHMS for n in (2, 3)),
        (2, {"threshold": {"recall": 0.9}, "calibration": "sigmoid"}),
        (3, {"costs": [[0, 1, 5], [1, 0, 1], [9, 2, 0]]}),
        (3, {"class_weight": "balanced", "algorithm": "real", "min_samples_leaf": 301}),
        (3, {"algorithm": "M1", "min_samples_leaf": 301}),
    ],
    ids=str,
)
def test_an_exported_classifier_agrees(run, n_classes, options, has_strings, tmp_path):
    frame, y = table(n_classes, has_strings)
    y[:9] = y[0]
    model = AdaBoostClassifier(n_estimators=12, categorical_features=[1, 3], **options).fit(
        frame, y
    )
    rows = probes(model, frame)
    labels, probabilities = run(model, rows, tmp_path)
    np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-12)
    if "class_weight" not in options:  # There every class ties.
        np.testing.assert_array_equal(labels, model.predict(rows))


@pytest.mark.parametrize("run", [run_onnx, run_c])
@pytest.mark.parametrize("has_strings", [False, True])
def test_an_exported_regressor_agrees(run, has_strings, tmp_path):
    frame, _ = table(3, has_strings)
    model = AdaBoostRegressor(n_estimators=15, categorical_features=[1, 3], random_state=0).fit(
        frame, table(50, False)[1]
    )
    rows = probes(model, frame)
    np.testing.assert_array_equal(run(model, rows, tmp_path)[0], model.predict(rows))


@pytest.mark.parametrize("run", [run_onnx, run_c])
def test_a_split_of_missing_values_from_all_categories(run, tmp_path):
    frame = pd.DataFrame({"kind": ["a", "b", None, None] * 5})
    for y in ([0, 0, 1, 1] * 5, [1, 1, 0, 0] * 5):
        (folder := tmp_path / str(y[0])).mkdir()
        assert run(AdaBoostClassifier().fit(frame, y), frame, folder)[0].tolist() == y


@pytest.mark.parametrize("export", [to_onnx, to_c])
def test_what_cannot_be_exported_is_refused_by_name(export, customers):
    with pytest.raises(ValueError, match="'city' is a text column"):
        export(AdaBoostClassifier(text_features=["city"]).fit(*customers))
    with pytest.raises(ValueError, match="GaussianNB"):
        export(AdaBoostClassifier(GaussianNB(), n_estimators=2).fit(*blobs()))
