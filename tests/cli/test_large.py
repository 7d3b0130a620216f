import gzip
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stumpwise
from stumpwise.cli.tables import blocks
from tests.support import FIXED


@pytest.fixture
def small_blocks(monkeypatch):
    for name, value in {"BLOCK_BYTES": 3000, "BLOCK_CELLS": 700, "_HEAD_BYTES": 1500}.items():
        monkeypatch.setattr(blocks, name, value)


@pytest.fixture
def forms(clean):
    """The table, saved in the ways that are read in blocks."""
    clean["city"] = clean.city.replace("Lima", 'Lima,\n"Peru"')
    clean.to_csv("clean.csv", index=False), clean.to_parquet("clean.parquet")
    Path("clean.csv.gz").write_bytes(gzip.compress(Path("clean.csv").read_bytes()))
    Path("titled.csv").write_text("Customers\n\n" + clean.to_csv(index=False, sep=";", decimal=","))
    Path("parts/.hidden").mkdir(parents=True), Path("parts/_SUCCESS").touch()
    clean[:250].to_csv("parts/a.csv", index=False), clean[:0].to_csv("parts/b.csv", index=False)
    clean[250:].iloc[:, ::-1].rename(columns=str.upper).to_csv("parts/c.csv", index=False)
    return ["clean.csv", "clean.parquet", "clean.csv.gz", "titled.csv", "parts"]


def test_streaming_gives_the_model_of_the_whole_table(cli, forms, small_blocks):
    train = f"--target fate {FIXED} --max-bins 255 --json -o"
    assert cli("train clean.csv --no-stream", train, "whole.json").code == 0
    expected = cli("predict whole.json clean.csv").table
    assert len(expected) == 600
    for form in forms:
        pd.testing.assert_frame_equal(cli("predict whole.json", form).table, expected)
        for mode in ("--stream", "--no-stream"):
            result = cli("train", form, mode, train, "m.json").json
            assert result["rows"] == 600 and result["held_out"]["accuracy"] > 0.8
            pd.testing.assert_frame_equal(cli("predict m.json clean.csv").table, expected)


def test_every_block_reads_categories_as_the_excerpt_does(cli, small_blocks):
    """Alone, the last blocks would take Namibia for a gap."""
    codes = ["DE", "FR", "NA", None] * 200 + ["NA", None] * 1500
    frame = pd.DataFrame({"land": codes, "x": np.arange(len(codes)) % 97 / 7})
    frame.assign(y=frame.land == "NA").to_csv("data.csv", index=False)
    for mode in ("--stream", "--no-stream"):
        cli("train data.csv --target y --max-bins 255 -o m.json", FIXED, mode)
        assert stumpwise.load("m.json").history_["training_error"][-1] == 0


def test_over_a_thousand_columns_are_streamed_and_aligned(cli):
    frame = pd.DataFrame(np.random.default_rng(0).integers(9, size=(60, 1100))).add_prefix("x")
    frame = frame.assign(y=frame.x1050 > 4)
    Path("parts").mkdir()
    frame[:30].to_parquet("parts/a.parquet"), frame[30:].iloc[:, ::-1].to_parquet("parts/b.parquet")
    result = cli("train parts --target y --stream --json", FIXED).json
    assert result["rows"] == 60 and result["held_out"]["accuracy"] == 1


def test_a_thin_excerpt_still_shows_that_rows_share_an_id(cli, monkeypatch):
    monkeypatch.setattr("stumpwise.cli.block_reading._EXCERPT_CELLS", 6000)
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"patient_id": np.arange(10_000), "x": random.normal(size=10_000)})
    frame = pd.concat([frame.assign(y=frame.x > 0)] * 2).sample(frac=1, random_state=0)
    frame.to_csv("data.csv", index=False)
    assert "whole groups of patient_id" in cli("train data.csv --target y --stream", FIXED).out


def test_a_cluster_gives_it_too(cli, forms, small_blocks, client):
    train = "train parts --target fate --json -o"
    expected = cli(train, "here.json --stream").json
    assert (
        cli(train, "there.json --scheduler", client.scheduler.address).json["held_out"]
        == expected["held_out"]
    )
    assert cli("predict there.json parts").out == cli("predict here.json parts").out
    refused = cli(train, "m.json --scoring roc_auc --scheduler", client.scheduler.address)
    assert refused.code == 1 and "cannot be distributed" in refused.err


def test_a_small_share_held_out_needs_no_second_fit(cli, clean, monkeypatch):
    monkeypatch.setattr("stumpwise.cli.streaming._NEGLIGIBLE_SHARE", 0.5)
    result = cli(
        "train clean.csv --stream --target balance --drop city --n-estimators 5 --max-depth 2 "
        "--learning-rate 1 --json"
    ).json
    assert result["task"] == "regression" and result["rows"] + result["held_out"]["rows"] == 600


def test_a_column_in_folder_names_is_read(cli, clean):
    clean.to_parquet("data", partition_cols=["fate"])
    assert cli("train data --target fate --stream --json", FIXED).json["held_out"]["accuracy"] > 0.8


def test_faults_in_later_blocks_are_named(cli, clean, small_blocks):
    cli("train clean.csv --target fate -o m.json", FIXED)
    lines = Path("clean.csv").read_text().splitlines()
    Path("out.csv").write_text("old")
    for line, cause in (("1,2", "line 501"), ("x" + lines[500], "row 501, column 'age'")):
        Path("bad.csv").write_text("\n".join([*lines[:500], line, *lines[501:]]))
        assert cause in cli("predict m.json bad.csv -o out.csv").err
    assert Path("out.csv").read_text() == "old"


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
def test_ctrl_c_keeps_the_rounds_and_the_old_model(cli, clean, interrupt_at, mode):
    train = f"train clean.csv --target fate -o m.json {mode} {FIXED}"
    cli(train)
    before, expected = Path("m.json").read_bytes(), cli("predict m.json clean.csv").table
    with interrupt_at(7):
        stopped = cli(train)
    assert stopped.code == 130 and "--checkpoint m.unfinished.json" in stopped.err
    assert Path("m.json").read_bytes() == before and len(stumpwise.load("m.unfinished.json")) == 7
    assert len(cli("predict m.unfinished.json clean.csv").table) == 600
    assert "from round 7" in cli(train, "--checkpoint m.unfinished.json").err
    np.testing.assert_allclose(
        cli("predict m.json clean.csv").table.iloc[:, 1], expected.iloc[:, 1]
    )
    assert not Path("m.unfinished.json").exists()


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
@pytest.mark.parametrize(("first", "second"), [("", "--test clean.csv"), ("--test clean.csv", "")])
def test_another_jobs_checkpoint_is_left_alone(cli, clean, interrupt_at, mode, first, second):
    train = f"--target fate --checkpoint c.json {mode} {FIXED}"
    with interrupt_at(7):
        cli("train clean.csv", train, first)
    before = Path("c.json").read_bytes()
    clean[:400].to_csv("other.csv", index=False)
    assert "other data" in cli("train other.csv", train, second).err
    assert Path("c.json").read_bytes() == before


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_files_may_differ_in_type_and_hide_an_index(cli, clean, mode, kind):
    frame = clean.assign(fate=(clean.fate == "stays") * 1).sample(frac=1, random_state=0)
    Path("parts").mkdir()
    for name, part in (("a", frame[:300]), ("b", frame[300:].astype({"fate": float}))):
        getattr(part, f"to_{kind}")(f"parts/{name}.{kind}", index=kind == "parquet")
    assert (
        cli("train parts --target fate -o m.json --json", mode, FIXED).json["held_out"]["accuracy"]
        > 0.8
    )
    assert cli("predict m.json clean.csv").table.shape == (600, 3)


@given(
    st.lists(
        st.sampled_from(['"a\nb"', '"x ""q"",\n"', '"\n"', '12" pipe', 'a 5"', '""', "c", '" d "']),
        min_size=6,
    ),
    st.integers(1, 200),
)
def test_a_block_ends_between_rows(cells, length):
    rows = [",".join(pair).encode() + b"\n" for pair in itertools.pairwise(["c", "c", *cells])]
    data = b"".join(rows)[: len(rows[0]) + length]
    assert blocks._end_of_rows(data) in itertools.accumulate(map(len, rows))


@pytest.mark.parametrize("mode", ["--stream", "--no-stream"])
@pytest.mark.parametrize("others", [{}, {"other": np.arange(2000) % 2}], ids=["alone", "beside"])
def test_a_table_of_few_patterns_is_scored_on_rows_like_new_ones(cli, mode, others):
    kinds = np.random.default_rng(0).choice(list("abcdefghij"), 2000)
    pd.DataFrame({"kind": kinds, **others, "y": np.isin(kinds, list("adeh"))}).to_csv(
        "t.csv", index=False
    )
    result = cli("train t.csv --target y --json", mode, FIXED).json
    assert (result["rows"], result["held_out"]["rows"]) == (2000, pytest.approx(400, abs=2))
    assert result["held_out"]["accuracy"] == 1


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_search_and_early_stopping_have_rows_to_score_in_a_long_table(cli, task):
    X = np.random.default_rng(0).normal(size=(70_000, 2))
    y = X[:, 0] * X[:, 1]
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y if task == "regression" else y > 0})
    table.to_parquet("long.parquet")
    train = "train long.parquet --target y --json --n-estimators 10"
    searched = cli(train).json
    assert np.isfinite(searched["search"]["mean_test_score"]).all()
    stopped = cli(train, "--early-stopping --max-depth 8 --learning-rate 1").json
    for result in (searched, stopped):
        assert result["held_out"]["r2" if task == "regression" else "accuracy"] > 0.9


@pytest.mark.parametrize("n_rows", [286, 288, 700])
def test_a_total_below_the_last_block_is_skipped(cli, small_blocks, n_rows):
    table = pd.DataFrame(
        {"shop": np.resize(["east", "west"], n_rows), "sales": np.arange(n_rows) + 0.5}
    )
    Path("d.csv").write_text(f"{table.to_csv(index=False)}Total,{table.sales.sum()}\n")
    trained = cli("train d.csv --target sales -o m.json --json --stream")
    assert (
        trained.json["rows"] == n_rows and f"Skipped the total in row {n_rows + 2}" in trained.err
    )
    assert len(cli("predict m.json d.csv").table) == n_rows
    Path("firm.csv").write_text(f"{table.to_csv(index=False)}Total,{3 * n_rows}\n")
    assert len(cli("predict m.json firm.csv").table) == n_rows + 1


def test_a_block_or_file_of_winter_times_is_in_the_zone_of_the_summer_ones(cli, small_blocks):
    moments = pd.date_range("2024-01-01", periods=600, freq="13h", tz="America/Chicago")
    table = pd.DataFrame({"at": moments.strftime("%Y-%m-%d %H:%M %Z"), "y": np.arange(600) > 9})
    table.to_csv("d.csv", index=False), table[:20].to_csv("winter.csv", index=False)
    assert cli("train d.csv --target y -o m.json --stream --max-bins 255", FIXED).code == 0
    pd.DataFrame({"at": moments[:20].tz_convert("UTC")}).to_csv("utc.csv", index=False)
    winter = cli("predict m.json winter.csv").table
    pd.testing.assert_frame_equal(winter, cli("predict m.json utc.csv").table)
    assert set(winter.prediction) == {"False", "True"}


def test_rare_amounts_do_not_crowd_the_excerpt(cli, small_blocks, monkeypatch):
    monkeypatch.setattr("stumpwise.cli.block_reading._EXCERPT_CELLS", 20_000)
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 4000)
    random = np.random.default_rng(0)
    y = (10 * random.exponential(size=60_000) ** 2).astype(int)
    pd.DataFrame({"x": random.random(60_000), "y": y}).to_parquet("d.parquet")
    scores = cli("train d.parquet --target y --stream --json --n-estimators 2").json["held_out"]
    assert scores["baseline_mae"] == pytest.approx(np.abs(y - y.mean()).mean(), rel=0.15)
