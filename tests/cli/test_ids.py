"""Ids are left out, and rows that share one are held out together."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.support import trained


@pytest.mark.parametrize("spell", [int, "P{:03}".format])
def test_the_id_of_patients_with_a_few_rows_each_is_left_out(cli, spell):
    patients = np.arange(600) // 4
    columns = {"patient_id": map(spell, patients), "x": np.arange(600) % 7, "y": patients % 3 == 0}
    result = trained(cli, columns | {"store_id": patients % 25})
    assert [result.json["roles"][name] for name in ("patient_id", "store_id")] == ["id", "number"]
    assert "--group" in result.err


def visits():
    """Each patient's rows are alike, and say nothing of any other patient's answer."""
    random, patients = np.random.default_rng(0), np.arange(1600) // 4
    X = random.normal(size=(400, 3))[patients] + random.normal(0, 1e-3, (1600, 3))
    columns = {"patient_id": patients, "visit_id": np.arange(1600) // 2}
    return pd.DataFrame(columns | dict(zip("abc", X.T, strict=True))).assign(
        y=random.integers(2, size=400)[patients]
    )


DEEP = "--algorithm gentle --n-estimators 30 --max-depth 8 --learning-rate 0.5"


@pytest.mark.parametrize("options", ["", "--id patient_id", "--stream"])
def test_rows_that_share_an_id_are_held_out_together(cli, options):
    visits().sample(frac=1, random_state=0).to_csv("data.csv", index=False)
    train = f"train data.csv --target y -o m.json --json {DEEP}"
    assert cli(train, options).json["held_out"]["accuracy"] < 0.62
    assert cli(train, "--drop patient_id --drop visit_id").json["held_out"]["accuracy"] > 0.9


@pytest.mark.parametrize("flag", ["--id", "--group"])
def test_an_id_of_bytes_makes_groups(cli, flag):
    table = visits().drop(columns="visit_id")
    table["patient_id"] = [b"\xff" + each.to_bytes(15) for each in table.patient_id.tolist()]
    table.to_parquet("data.parquet")
    assert "whole groups" in cli("train data.parquet --target y", DEEP, flag, "patient_id").out


def test_the_repeating_index_of_joined_frames_makes_no_groups(cli):
    table = visits().drop(columns=["patient_id", "visit_id"])
    table.set_axis(np.arange(1600) % 400).to_parquet("data.parquet")
    result = cli("train data.parquet --target y", DEEP)
    assert result.code == 0 and "groups" not in result.out


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        *(
            (name, int)
            for name in ("患者ID", "患者番号", "PATIENTID", "id_patient", "Patienten-Nr")
        ),
        ("patient_id", lambda n: n + 10**18),
        ("patient_id", lambda n: str(n) if n % 5 else ""),
        ("patient_id", lambda n: n or "T-99"),
    ],
)
def test_a_shared_id_is_known_however_it_is_named_or_written(cli, name, spell):
    table = visits().drop(columns="visit_id")
    ids = [spell(each) for each in table.pop("patient_id").tolist()]
    assert "held out together" in trained(cli, table.assign(**{name: ids})).err


@pytest.mark.parametrize("name", ["paid", "LIPID", "covid", "number", "user_score"])
def test_a_name_that_only_resembles_an_id_is_a_feature(cli, name):
    table = visits().drop(columns="visit_id").rename(columns={"patient_id": name})
    assert trained(cli, table).json["roles"][name] == "number"


def test_of_ids_that_cut_across_each_other_the_one_that_tells_the_target_is_taken(cli):
    doctors = np.random.default_rng(1).integers(200, size=1600)
    result = trained(cli, visits().drop(columns="visit_id").assign(doctor_id=doctors))
    assert "the id 'patient_id'" in result.err and "doctor_id are still on both" in result.err


def test_a_shared_id_gives_the_model_that_naming_it_does(cli):
    visits().to_csv("data.csv", index=False)
    guessed = cli("train data.csv --target y -o a.json", DEEP)
    cli("train data.csv --target y -o b.json --group patient_id", DEEP)
    assert "whole groups of patient_id" in guessed.out
    assert cli("predict a.json data.csv").table.equals(cli("predict b.json data.csv").table)


@pytest.mark.parametrize("options", ["", "--stream"])
def test_rows_without_the_shared_id_are_not_one_group(cli, options):
    table = visits().drop(columns="visit_id")
    table["patient_id"] = ("P" + table.patient_id.astype(str)).where(table.patient_id < 100)
    table.to_csv("data.csv", index=False)
    result = cli("train data.csv --target y -o m.json --json", DEEP, options)
    assert "together" in result.err and 240 < result.json["held_out"]["rows"] < 400


def test_a_gap_does_not_make_an_id_a_feature(cli):
    columns = {"customer_no": [None, *range(99)], "x": np.arange(100) % 7, "y": np.arange(100) > 50}
    assert trained(cli, columns).json["roles"]["customer_no"] == "id"
