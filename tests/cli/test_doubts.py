"""Where a file could mean two things, no row or value is lost or misread without a word."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stumpwise
from stumpwise.cli.tables import dates
from tests.support import FIXED


def trained(cli, columns, options=""):
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    return cli("train data.csv --target y -o m.json --json", FIXED, options)


def predicted(cli, content, options=""):
    Path("new.csv").write_text(content)
    return cli("predict m.json new.csv", options)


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


@pytest.mark.parametrize("others", [["EU"], ["EMEA", "APAC", "LATAM"]])
def test_north_america_is_not_a_gap_beside_empty_cells(cli, others):
    regions = np.array(["NA", "", *others] * 60)
    columns = {"region": regions, "x": np.arange(len(regions)) % 97, "y": regions == "NA"}
    assert trained(cli, columns).json["held_out"]["accuracy"] == 1
