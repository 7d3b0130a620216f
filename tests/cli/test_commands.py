import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import stumpwise
from benchmarks.datasets import DATA
from tests.support import ALGORITHMS, FIXED, blobs, needs_data


def test_train_evaluate_and_predict(cli, clean):
    trained = cli("train clean.csv --target fate --json").json
    assert trained["held_out"]["rows"] == 120
    assert trained["held_out"]["accuracy"] > 0.85 > 0.6 > trained["held_out"]["baseline_accuracy"]
    assert trained["roles"] == {
        "age": "number",
        "balance": "number",
        "city": "category",
        "member": "boolean",
        "joined": "date",
        "fate": "target",
    }
    predictions, model = cli("predict model.json clean.csv").table, stumpwise.load("model.json")
    assert list(predictions) == ["prediction", "probability_leaves", "probability_stays"]
    np.testing.assert_allclose(
        predictions.iloc[:, 1:], model.predict_proba(clean.drop(columns="fate"))
    )
    assert model[0].tree_.n_node_samples[0] == 600

    clean[::-1].to_parquet("same.parquet")
    same = cli("evaluate model.json same.parquet --json").json
    assert (same["is_training_table"], same["held_out"]) == (True, trained["held_out"])
    assert "trained on" in cli("evaluate model.json clean.csv").out

    clean[:300].to_csv("part.tsv", sep="\t", index=False)
    found = cli("evaluate model.json part.tsv --json").json
    truth, (predicted, *chances) = clean.fate[:300], predictions[:300].T.to_numpy()
    positive = found["positive_class"]
    chance = chances[found["classes"].index(positive)].astype(float)
    assert not found["is_training_table"]
    assert found["confusion_matrix"] == metrics.confusion_matrix(truth, predicted).tolist()
    assert [
        found[name] for name in ("precision", "recall", "roc_auc", "average_precision", "log_loss")
    ] == pytest.approx(
        [
            metrics.precision_score(truth, predicted, pos_label=positive),
            metrics.recall_score(truth, predicted, pos_label=positive),
            metrics.roc_auc_score(truth == positive, chance),
            metrics.average_precision_score(truth == positive, chance),
            metrics.log_loss(truth == positive, chance),
        ]
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_test_file_takes_the_place_of_held_out_rows(cli, clean, algorithm):
    clean[:400].to_csv("train.csv", index=False)
    clean[400:].to_csv("test.csv", index=False)
    result = cli(
        "train train.csv --target fate --test test.csv --json", FIXED, "--algorithm", algorithm
    ).json
    assert (result["held_out"]["rows"], result["settings"]["algorithm"]) == (200, algorithm)
    assert (
        result["held_out"]["accuracy"]
        == cli("evaluate model.json test.csv --json").json["accuracy"]
        > 0.8
    )


def test_the_search_fills_in_only_what_is_unset(cli, clean):
    result = cli("train clean.csv --target fate --algorithm real --max-depth 1 --json").json
    assert {(each["algorithm"], each["max_depth"]) for each in result["search"]["params"]} == {
        ("real", 1)
    }
    assert len({each["learning_rate"] for each in result["search"]["params"]}) > 1


def test_a_measurement_is_regressed(cli, clean):
    trained = cli("train clean.csv --target balance")
    assert "Task: regression" in trained.err
    assert "R squared" in trained.out
    assert list(cli("predict model.json clean.csv").table) == ["prediction"]
    clean.assign(age=clean.age // 10).to_csv("decades.csv", index=False)
    assert cli("train decades.csv --target age --json", FIXED).json["task"] == "classification"
    assert (
        cli("train decades.csv --target age --json --task regression").json["task"] == "regression"
    )


def test_a_model_is_never_overwritten_unasked(cli, clean):
    Path("model.json").write_text("mine")
    assert cli("train clean.csv --target fate --json", FIXED).json["model"] == "model-2.json"
    assert Path("model.json").read_text() == "mine"


def test_predict_matches_columns_by_name_and_reads_them_as_the_model_does(cli, clean):
    clean.assign(
        city=clean.city.map({"Oslo": "007", "Köln": "7", "東京": "x", "Lima": "8"})
    ).to_csv("codes.csv", index=False)
    cli("train codes.csv --target fate", FIXED)
    whole, frame = cli("predict model.json codes.csv").table, pd.read_csv("codes.csv", dtype=str)
    is_digits = frame.city.isin(["007", "7"])
    frame[is_digits].iloc[:, ::-1].drop(columns="fate").assign(extra="?").rename(
        columns=str.upper
    ).to_csv("new.csv", index=False)
    np.testing.assert_array_equal(cli("predict model.json new.csv").table, whole[is_digits])


@pytest.mark.parametrize("has_names", [False, True])
def test_a_model_saved_in_python_serves_the_command_line(cli, has_names):
    X, y = blobs()
    frame = pd.DataFrame(X).add_prefix("x")
    model = stumpwise.AdaBoostClassifier().fit(frame if has_names else X, y)
    model.save("model.json")
    frame.to_csv("new.csv", index=False)
    frame.assign(y=y).to_csv("known.csv", index=False)
    expected = model.predict(frame if has_names else X)
    assert (
        cli("predict model.json new.csv").table.prediction.tolist() == expected.astype(str).tolist()
    )
    assert (
        cli("evaluate model.json known.csv --target y --json").json["accuracy"]
        == (expected == y).mean()
    )


def test_labels_are_kept_as_written_and_cannot_start_a_formula(cli):
    labels = ["007", "7", "NA", "hid", "hId", "-1", "+1", "=cmd()", "@x", "-a"]
    ids = [f"=A{index}" for index in range(200)]
    pd.DataFrame(
        {"key": ids, "x": np.arange(200) % 10 + np.arange(200) / 1000, "y": labels * 20}
    ).to_csv("data.csv", index=False)
    cli("train data.csv --target y", FIXED, "--max-depth 4")
    table = cli("predict model.json data.csv --id key").table
    assert table.prediction[:10].tolist() == [*labels[:7], "'=cmd()", "'@x", "'-a"]
    assert table.key.tolist() == [f"'{each}" for each in ids]


def test_costs_thresholds_and_class_weights_are_flags(cli, clean):
    train = "train clean.csv --target fate --json -o model.json " + FIXED
    plain = cli(train, "--pos-label leaves").json["held_out"]
    costly = cli(train, "--pos-label leaves --costs leaves:stays=20").json["held_out"]
    (_, missed), (alarms, _) = costly["confusion_matrix"]
    assert costly["expected_cost"] == pytest.approx((20 * missed + alarms) / 120)
    assert costly["recall"] > plain["recall"]
    assert (
        cli(train, "--pos-label leaves --class-weight leaves=10").json["held_out"]["recall"]
        > plain["recall"]
    )
    required = cli(train, "--pos-label leaves --threshold recall=0.99").json
    assert required["threshold"] == stumpwise.load("model.json").threshold_ < 0.3
    assert required["threshold_positives"] == (clean.fate == "leaves").sum()


def test_the_rarer_of_two_named_classes_is_the_positive_one(cli, clean):
    clean.assign(fate=np.where(clean.balance > 1500, "fraud", "ok")).to_csv("data.csv", index=False)
    assert (
        cli("train data.csv --target fate --json", FIXED).json["held_out"]["positive_class"]
        == "fraud"
    )


def test_groups_and_time_govern_the_held_out_score(cli):
    random = np.random.default_rng(0)
    person = np.arange(1000) // 10
    frame = pd.DataFrame(
        {
            "person": person,
            "x": random.random(100)[person] + random.random(1000) / 1e5,
            "y": random.integers(2, size=100)[person],
        }
    )
    frame.to_csv("data.csv", index=False)
    train = f"train data.csv --target y --json {FIXED} --max-depth 10"
    assert cli(train, "--drop person").json["held_out"]["accuracy"] > 0.9
    for option in ("--group", "--time"):
        held_out = cli(train, option, "person").json["held_out"]
        assert (held_out["rows"], held_out["accuracy"] < 0.75) == (200, True)
        assert held_out["log_loss"] < 0.8


def test_a_weight_column_counts_rows(cli, clean):
    copies = np.arange(600) % 3
    clean.assign(n=copies).to_csv("weighted.csv", index=False)
    clean.loc[clean.index.repeat(copies)].to_csv("repeated.csv", index=False)
    weighted = cli("train weighted.csv --target fate --weight n --json", FIXED).json["held_out"]
    repeated = cli("train repeated.csv --target fate --json", FIXED).json["held_out"]
    assert weighted["log_loss"] == pytest.approx(repeated["log_loss"])


def test_a_leaking_column_is_noticed(cli, clean):
    assert "alone" not in cli("train clean.csv --target fate", FIXED).err
    clean.assign(refund=(clean.fate == "leaves") * clean.balance.abs()).to_csv(
        "leaky.csv", index=False
    )
    assert "'refund' alone nearly predicts" in cli("train leaky.csv --target fate", FIXED).err


BAD_FILES = {
    "empty.csv": b"",
    "blank.csv": b"\n \n,,\n",
    "header.csv": b"a,b,fate\n",
    "short.csv": b"a,b,fate\n1,2,x\n3,4\n5,6,y\n7,8,x\n",
    "long.csv": b"a,b,fate\n1,2,x\n3,4,y,9\n5,6,y\n7,8,x\n",
    "quote.csv": b'a,b,fate\n1,2,x\n3,"4,y\n5,6,y\n7,8,x\n',
    "twice.csv": b"a,a,fate\n1,2,x\n3,4,y\n",
    "stray.csv": b"a,fate\n1,x\n2,y\n3,x\noops,y\n5,x\n6,y\n",
    "single.csv": b"a,fate\n1,x\n2,x\n",
    "marks.csv": b'a,fate\n"1,234",x\n"2,500",y\n',
    "days.csv": b"a,fate\n01/02/2024,x\n03/04/2024,y\n",
    "cell.csv": b"a,fate\n" + b"x" * 1_000_001 + b",x\nb,y\n",
    "wide.csv": b"a," * 100_001 + b"fate\n",
    "binary.csv": bytes(range(256)) * 9,
    "cut.csv.gz": b"\x1f\x8b\x08\x00\x00",
    "cut.parquet": b"PAR1\x00\x00\x00",
    "cut.xlsx": b"PK\x03\x04\x00\x00",
}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train absent.csv --target fate", "absent.csv: No such file"),
        ("train clean.csv --target fat", "Did you mean 'fate'?"),
        ("train clean.csv --target fate --drop fate", "--target and --drop both"),
        ("train clean.csv --target fate --numeric city", "row 2, column 'city'"),
        (
            "train clean.csv --target fate --max-bins 999",
            "--max-bins must be a whole number from 2 to 255",
        ),
        ("train clean.csv --target fate --algorithm best", "--algorithm must be one of"),
        ("train clean.csv --target fate --costs lost:stays=2", "the classes are leaves, stays"),
        (
            "train clean.csv --target balance --algorithm real",
            "--algorithm does not apply to regression",
        ),
        ("train clean.csv --target fate --n-estimators many", "invalid int value"),
        ("train empty.csv --target fate", "empty.csv is empty"),
        ("train blank.csv --target fate", "blank.csv is empty"),
        ("train header.csv --target fate", "no rows"),
        ("train short.csv --target fate", "line 3: this row has 2 cells"),
        ("train long.csv --target fate", "line 3: this row has 4 cells"),
        ("train quote.csv --target fate", "line 3: a quote"),
        ("train twice.csv --target fate", "two columns named 'a'"),
        ("train stray.csv --target fate", "row 5, column 'a': 'oops' is not a number"),
        ("train single.csv --target fate", "nothing to learn"),
        ("train marks.csv --target fate", "--decimal"),
        ("train days.csv --target fate", "--dates"),
        ("train cell.csv --target fate", "limit of 1,000,000 bytes"),
        ("train wide.csv --target fate", "over 100,000 columns"),
        ("train binary.csv --target fate", "not a table"),
        ("train cut.csv.gz --target fate", "damaged"),
        ("train cut.parquet --target fate", "damaged"),
        ("train cut.xlsx --target fate", "not a workbook"),
        (
            "predict model.json lacking.csv",
            "needs 'city', but there is no such column. Did you mean 'cty'?",
        ),
        ("predict clean.csv clean.csv", "not a Stumpwise model"),
        ("predict model.json short.csv", "line 3"),
    ],
)
def test_a_mistake_gets_a_line_or_two_and_spares_the_old_output(cli, clean, command, message):
    for name in BAD_FILES.keys() & command.split():
        Path(name).write_bytes(BAD_FILES[name])
    if command.startswith("predict"):
        cli("train clean.csv --target fate", FIXED)
        clean.rename(columns={"city": "cty"}).to_csv("lacking.csv", index=False)
    Path("old").write_text("kept")
    result = cli(command, "-o old")
    assert (result.code > 0, result.out, Path("old").read_text()) == (True, "", "kept")
    assert message in result.err
    assert len(result.err.splitlines()) <= 2


def test_an_input_is_not_overwritten(cli, clean):
    assert "also uses" in cli("train clean.csv --target fate -o ./clean.csv").err
    assert "folder does not exist" in cli("train clean.csv --target fate -o no/model.json").err


def test_help_needs_no_heavy_import():
    code = "import sys, stumpwise.cli.main; print([*{'numpy', 'polars'} & set(sys.modules)])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_predict_does_not_import_scikit_learn(cli, clean):
    cli("train clean.csv --target fate -o m.json", FIXED)
    code = (
        "import sys; from stumpwise.cli.main import main; "
        "print(main('predict m.json clean.csv -o out.csv'.split()), 'sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "0 False"


@needs_data
@pytest.mark.parametrize(
    ("file", "options", "least", "roles"),
    [
        (
            "raw/bank.csv",
            "--target y",
            0.885,
            {"balance": "number", "loan": "boolean", "job": "category"},
        ),
        (
            "raw/titanic.csv",
            "--target Survived",
            0.76,
            {"PassengerId": "id", "Name": "text", "Fare": "number"},
        ),
        ("raw/adult.data", "--target last", 0.85, {"1": "number", "2": "category", "15": "target"}),
        ("raw/horse-colic.data", "--target 24", 0.75, {"4": "number"}),
        ("raw/spam.csv", "--target v1", 0.965, {"v2": "text", "3": "empty"}),
        ("raw/sms.tsv", "--target 1", 0.965, {"2": "text"}),
        ("tables/adult.parquet", "--target target --drop split", 0.85, {"split": "dropped"}),
    ],
)
def test_published_files_train_as_they_are(cli, file, options, least, roles):
    result = cli("train", DATA / file, options, "--json").json
    assert result["held_out"]["accuracy"] > least
    assert roles.items() <= result["roles"].items()
    assert len(cli("predict model.json", DATA / file).table) == result["rows"]
    assert cli("evaluate model.json", DATA / file, "--json").json["is_training_table"]
    assert result["rows"] == {
        "raw/sms.tsv": 5574,
        "raw/adult.data": 8128,
        "raw/horse-colic.data": 300,
    }.get(file, result["rows"])


def test_a_class_that_only_the_latest_rows_have_is_named(cli, clean):
    clean.assign(t=range(600), fate=["ok"] * 590 + ["fraud"] * 10).to_csv("data.csv", index=False)
    assert (
        "class fraud is among those that --time" in cli("train data.csv --target fate --time t").err
    )


def test_the_installed_command_writes_everything_and_sets_its_exit_code(cli, clean):
    def run(command):
        return subprocess.run(
            [sys.executable, "-m", "stumpwise", *command.split()], capture_output=True, text=True
        )

    assert run(f"train clean.csv --target fate --report page.html {FIXED}").stdout.endswith(
        "model.json\n"
    )
    assert len(run("predict model.json clean.csv").stdout.splitlines()) == 601
    failed = run("predict model.json absent.csv")
    assert (failed.returncode, failed.stderr) == (
        1,
        "stumpwise: absent.csv: No such file or directory.\n",
    )
