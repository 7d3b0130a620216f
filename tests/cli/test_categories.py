"""A category is the same one however a file spells it, and whoever trained the model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stumpwise
from tests.cli.support import predicted, trained
from tests.support import FIXED


@pytest.mark.parametrize("padded", [" red", "red\t", "red\u3000", '""'])
def test_one_padded_word_late_in_a_long_file_is_stripped(cli, padded):
    rows = ["red,a", "blue,b"] * 3000 + [f"{padded},a"]
    Path("d.csv").write_text("\n".join(["colour,y", *rows]), encoding="utf-8")
    assert cli("train d.csv --target y -o m.json", FIXED).code == 0
    assert stumpwise.load("m.json")._schema.levels == {0: ["blue", "red"]}


@pytest.mark.parametrize("odd", ["Tokyo ", " Tokyo", "Ko\u0304be"])
def test_a_padded_category_is_the_same_to_python_and_the_command_line(cli, odd):
    X = pd.DataFrame({"city": [odd, "Osaka", "Nara", None] * 50, "x": np.arange(200) % 7})
    y = X.city == odd
    assert trained(cli, X.assign(y=y)).code == 0
    assert (stumpwise.load("m.json").predict(X) == np.where(y, "True", "False")).all()
    stumpwise.AdaBoostClassifier(algorithm="gentle").fit(X, y * 1).save("python.json")
    assert (
        cli("predict python.json data.csv").table.prediction.eq("1").equals(y.rename("prediction"))
    )


@pytest.mark.parametrize("blank", ["", " "])
def test_an_empty_cell_is_a_models_blank_category(cli, blank):
    X = pd.DataFrame({"city": [blank, "Osaka", "Nara", "Nara"] * 50, "x": np.arange(200) % 7})
    stumpwise.AdaBoostClassifier().fit(X, (X.city == blank) * 1).save("m.json")
    assert predicted(cli, "city,x\n,1\nNara,2\n").table.prediction.tolist() == ["1", "0"]


def test_a_category_that_is_a_number_matches_with_or_without_an_exponent(cli):
    X = pd.DataFrame({"dose": pd.Categorical([1e-5, 0.5, 2.0, 2.0] * 50)})
    stumpwise.AdaBoostClassifier().fit(X, (X.dose == 1e-5) * 1).save("m.json")
    result = predicted(cli, "dose,note\n0.00001,a\n1E-05,b\n0.50,c\n")
    assert result.table.prediction.tolist() == ["1", "1", "0"]


def test_a_column_of_categories_may_be_empty_when_predicting(cli):
    trained(cli, {"city": ["Nara", "", "Kobe", ""] * 20, "x": range(0, 160, 2), "y": [0, 1] * 40})
    assert predicted(cli, "city,x\n,1\n,2\n").table.prediction.tolist() == ["1", "1"]


def test_categories_match_in_any_case_among_however_many(cli):
    towns = ["town a", "town b"] * 2000 + [f"hamlet {n}" for n in range(30_000)]
    frame = pd.DataFrame({"town": towns, "y": [each == "town a" for each in towns]})
    assert trained(cli, frame, "--categorical town").code == 0
    expected = cli("predict m.json data.csv").out
    assert (
        predicted(cli, frame.assign(town=frame.town.str.upper()).to_csv(index=False)).out
        == expected
    )
    assert "new to the model" in predicted(cli, frame.assign(town="Oz").to_csv(index=False)).err


@pytest.mark.parametrize("others", [["EU"], ["EMEA", "APAC", "LATAM"]])
def test_north_america_is_not_a_gap_beside_empty_cells(cli, others):
    regions = np.array(["NA", "", *others] * 60)
    columns = {"region": regions, "x": np.arange(len(regions)) % 97, "y": regions == "NA"}
    assert trained(cli, columns).json["held_out"]["accuracy"] == 1
