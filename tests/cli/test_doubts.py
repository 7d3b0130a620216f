"""Where a file could mean two things, no row or value is lost or misread without a word."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stumpwise.cli.tables import dates
from tests.cli.support import predicted, trained
from tests.support import FIXED


def test_points_may_part_thousands(cli):
    Path("d.csv").write_text("x;y\n" + "800;lo\n950;lo\n1.200;lo\n4.500;hi\n12.000;hi\n" * 10)
    train = "train d.csv --target y -o m.json " + FIXED
    assert "--decimal" in cli(train).err
    cli(train, "--decimal ,")
    assert predicted(cli, "x\n4500\n1200\n").table.prediction.tolist() == ["hi", "lo"]


def test_only_a_model_of_fractions_reads_a_lone_point_as_one(cli):
    trained(cli, {"x": np.arange(100) / 10, "z": 0, "y": np.arange(100) > 50})
    assert predicted(cli, "x\tz\n1.234\t0\n").table.prediction.tolist() == ["False"]
    pd.read_csv("data.csv").to_parquet("data.parquet")
    cli("train data.parquet --target y -o m.json", FIXED)
    assert len(predicted(cli, "x\tz\n1.234\t0\n").table) == 1
    trained(cli, {"x": np.arange(100) * 99, "z": 0, "y": np.arange(100) > 50})
    assert "--decimal" in predicted(cli, "x\tz\n1.234\t0\n").err


@pytest.mark.parametrize("mode", ["--no-stream", "--stream"])
def test_a_table_of_counts_is_scored_on_a_fifth_of_its_observations(cli, mode):
    counts = [9000, 1000, 2000, 8000, 5000, 5000, 0, 0]
    columns = {"kind": list("aabbccdd"), "y": [0, 1] * 4, "n": counts}
    scores = trained(cli, columns, f"--weight n {mode}").json["held_out"]
    assert scores["accuracy"] == pytest.approx(22 / 30, abs=0.02)
    assert np.sum(scores["confusion_matrix"]) == pytest.approx(6000, rel=0.04)


def test_two_digit_years_may_come_first(cli):
    days = pd.date_range("2022-01-01", "2024-12-31", freq="3D")
    columns = {"day": days.strftime("%y/%m/%d"), "y": days.year > 2022}
    assert "--dates dmy or --dates ymd" in trained(cli, columns).err
    assert trained(cli, columns, "--dates ymd").json["held_out"]["accuracy"] > 0.97
    assert predicted(cli, "day\n22/05/24\n24/05/22\n").table.prediction.tolist() == [
        "False",
        "True",
    ]


def test_monthly_dates_are_not_suspected_of_that(cli):
    months = pd.date_range("2001-01-01", "2024-12-01", freq="MS")
    result = trained(cli, {"month": months.strftime("%d.%m.%y"), "y": months.year > 2019})
    assert result.json["held_out"]["accuracy"] > 0.95


def test_a_flag_makes_digits_dates(cli):
    days = pd.date_range("2022-01-01", periods=100)
    result = trained(cli, {"day": days.strftime("%Y%m%d"), "y": days.month > 2}, "--date day")
    assert result.json["roles"]["day"] == "date"
    assert predicted(cli, "day\n2022-01-09\n2022-04-01\n").table.prediction.tolist() == [
        "False",
        "True",
    ]


def test_a_workbooks_times_are_those_of_text(cli):
    import xlsxwriter

    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet, clock = book.add_worksheet(), book.add_format({"num_format": "hh:mm"})
        sheet.write_row(0, 0, ["at", "y"])
        for n in range(1, 96):
            sheet.write_datetime(n, 0, datetime.time(n // 4, n % 4 * 15), clock)
            sheet.write(n, 1, "am" if n < 48 else "pm")
    cli("train t.xlsx --target y -o m.json", FIXED)
    assert predicted(cli, "at\n09:00\n15:00\n").table.prediction.tolist() == ["am", "pm"]


def test_a_model_may_know_times_on_the_day_that_excel_counts_from(cli):
    times = pd.date_range("1899-12-31", periods=96, freq="15min")
    trained(cli, {"at": times, "y": np.where(times.hour < 12, "am", "pm")})
    assert predicted(cli, "at\n09:00\n15:00\n").table.prediction.tolist() == ["am", "pm"]


def test_another_unit_is_refused_and_new_categories_are_noticed(cli):
    n = np.arange(100)
    trained(
        cli, {"mass": [f"{k + 0.5} kg" for k in n], "sex": ["Male", "Female"] * 50, "y": n > 80}
    )
    assert "row 2, column 'mass': '130 lb' is in lb" in predicted(cli, "mass,sex\n130 lb,Male").err
    assert "knows Female, Male" in predicted(cli, "mass,sex\n59 KG,M\n59,F\n").err
    assert not predicted(cli, "mass,sex\n59,male\n").err


@pytest.mark.parametrize(
    "spell",
    [
        lambda n: f"{n * 997.3:,.2f} {'DR' if n % 2 else 'CR'}",
        lambda n: f"{'$£'[n % 2]}{n * 1.5}",
        lambda n: f"${n * 1.5}K",
    ],
)
def test_amounts_that_cannot_be_read_are_not_taken_for_ids(cli, spell):
    columns = {"paid": map(spell, range(60)), "x": 1, "y": np.arange(60) > 30}
    assert "looks like an amount" in trained(cli, columns).err


def test_a_slip_is_not_taken_for_a_unit(cli):
    columns = {"x": [*range(0, 300, 3), "1o"], "y": np.arange(101) > 50}
    assert "'1o' is not a number" in trained(cli, columns).err


@pytest.mark.parametrize("options", ["", "--no-header"])
def test_a_sparse_first_row_is_not_a_title(cli, options):
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 6)), columns=list("abcdef"))
    trained(cli, {"name": [f"n{n}" for n in range(60)], **frame, "y": frame.a > 0.5})
    rows = "ann,0.9,,,,,\nbob,0.1,1,1,1,1,1\ncy,0.1,1,1,1,1,1\n"
    assert predicted(cli, rows, f"--id name {options}").table.name.tolist() == ["ann", "bob", "cy"]


def test_a_row_named_total_stays_unless_it_is_one(cli):
    firms = ["Shell", "BP"] * 20 + ["Total"]
    assert trained(cli, {"firm": firms, "x": 5, "y": np.arange(41) % 2}).json["rows"] == 41


def test_testing_on_the_training_table_is_pointed_out(cli, clean):
    assert "flatter" in cli("train clean.csv --target fate --test clean.csv", FIXED).err


@pytest.mark.parametrize(
    ("has_header", "content", "n_rows"),
    [
        (True, "text\nWIN a FREE prize call 09061701461 now\n", 1),
        (True, "text\nsee you at 8; bring tea\n", 1),
        (True, "text\ncall me at 5\nwin 100 pounds now\nok\n", 3),
        (False, "win a prize now\nsee you soon\n", 2),
    ],
)
def test_a_few_messages_are_one_column(cli, has_header, content, n_rows):
    texts = [f"{'win a prize' if n % 2 else 'see you at'} number {n}" for n in range(100)]
    frame = pd.DataFrame({"y": ["ham", "spam"] * 50, "text": texts})
    frame.to_csv("sms.tsv", sep="\t", index=False, header=has_header)
    cli("train sms.tsv --target 1 -o m.json", FIXED)
    assert len(predicted(cli, content).table) == n_rows


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_name_that_is_a_pattern_is_refused(cli, name):
    assert "cannot be named" in trained(cli, {name: range(30), "b": 1, "y": [0, 1] * 15}).err


@pytest.mark.parametrize(
    ("spell", "has_header"),
    [("{} kg", True), ("{},5", True), ("2024-01-01 10:{}", True), ("2024-01-01 10:{}", False)],
)
def test_a_lone_column_is_not_split_within_its_cells(cli, spell, has_header):
    trained(cli, {"x": map(spell.format, np.arange(200) % 40 + 10), "y": np.arange(200) % 40 > 9})
    content = "x\n" * has_header + "".join(spell.format(n) + "\n" for n in (11, 45, 12, 46))
    result = predicted(cli, content)
    assert result.table.prediction.tolist() == ["False", "True"] * 2
    assert not (has_header and result.err)


def test_spaces_part_numbers_with_exponents_but_words_only_on_request(cli):
    x = np.arange(50) / 7
    np.savetxt("numbers.txt", np.column_stack([x, -x, x > 3]))
    assert len(cli("train numbers.txt --target last --json", FIXED).json["roles"]) == 3
    Path("words.txt").write_text("colour y\n" + "red hot\nblue cold\n" * 20)
    assert "--separator" in cli("train words.txt --target y", FIXED).err
    assert cli("train words.txt --target y --separator space", FIXED).code == 0


def test_a_lone_column_may_have_row_names_or_a_stated_header(cli):
    trained(cli, {"x": np.arange(200) / 4, "y": np.arange(200) > 80})
    for content, options in (
        ('"x"\n"1",45\n"2",5\n"3",6\n', ""),
        ("x\n45,5\n,5\n6,5\n", "--header"),
    ):
        assert predicted(cli, content, options).table.prediction.tolist() == [
            "True",
            "False",
            "False",
        ]


def test_spaces_part_a_table_whose_only_digits_are_days(cli):
    rows = (f"2024-01-{n % 28 + 1:02} {'ab'[n % 2]} {'no' if n % 3 else 'yes'}" for n in range(60))
    Path("days.txt").write_text("\n".join(["day kind y", *rows]))
    assert cli("train days.txt --target y --json", FIXED).json["roles"]["day"] == "date"


def test_times_in_chicago_settle_the_order_of_other_dates(cli):
    moments = pd.date_range("2024-01-01", periods=300, freq="25h", tz="America/Chicago")
    columns = {"at": moments.strftime("%m/%d/%Y %H:%M %Z"), "month": moments.strftime("%m/01/%Y")}
    assert trained(cli, columns | {"y": moments.month > 4}).json["roles"]["month"] == "date"


@given(st.lists(st.none() | st.datetimes(), min_size=1), st.sampled_from(" T"), st.booleans())
def test_plain_moments_are_read_as_any_other_dates(moments, between, is_zoned):
    texts = [m and m.isoformat(between, "seconds") + "Z" * is_zoned for m in moments]
    cells = pl.Series("when", ["2024-02-29" + between + "00:00:00" + "Z" * is_zoned, *texts])
    assert dates.plain_moments(cells).equals(dates.written_dates(cells, "dmy"))


@pytest.mark.parametrize(
    "odd", ["24-01-05 10:00:00", "2024-02-30 10:00:00", "2024-01-05 10:00:00Z", "2024-01-05", "x"]
)
def test_one_odd_cell_is_left_to_the_careful_reader_of_dates(odd):
    assert dates.plain_moments(pl.Series(["2024-01-05 10:00:00", odd])) is None


@pytest.mark.parametrize(
    ("values", "placeholder"),
    [(pd.date_range("2020-01-01", periods=400).astype(str), "0000-00-00"), (range(400), "TBD")],
)
def test_a_common_placeholder_does_not_turn_amounts_or_dates_into_categories(
    cli, values, placeholder
):
    cells = [placeholder if n % 5 == 4 else each for n, each in enumerate(values)]
    result = trained(cli, {"x": cells, "y": np.arange(400) > 200})
    assert result.code == 1 and "row 6" in result.err and placeholder in result.err
