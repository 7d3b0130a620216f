"""However a table was saved, it gives the clean file's model."""

import csv
import gzip
import io
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stumpwise.cli.tables import dates, reading
from tests.support import FIXED


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def workbook(frame):
    frame.to_excel(stream := io.BytesIO(), index=False, startrow=2, startcol=1)
    return stream.getvalue()


def dated(frame, pattern):
    return text(frame.assign(joined=frame.joined.dt.strftime(pattern)))


def amounts(frame, spell, **options):
    return text(frame.assign(balance=frame.balance.map(spell)), **options)


WIDE_DIGITS = {ord("0") + n: 0xFF10 + n for n in range(10)}
WAYS = {
    "tabs": lambda f: text(f, sep="\t"),
    "quoted tabs": lambda f: text(f, sep="\t", quoting=csv.QUOTE_ALL),
    "pipes": lambda f: text(f, sep="|"),
    "spaces": lambda f: text(f, sep=" ", na_rep="?").replace(" ", "   "),
    "padded cells": lambda f: text(f).replace(",", " , "),
    "padded quotes": lambda f: text(f, quoting=csv.QUOTE_NONNUMERIC).replace(",", ", "),
    "decimal comma": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: text(f, decimal=","),
    "thousands": lambda f: amounts(f, lambda x: f"{x:,.2f}"),
    "currency": lambda f: amounts(f, lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"),
    "european": lambda f: amounts(
        f, lambda x: f"{x:_.2f} €".replace(".", ",").replace("_", "."), sep=";"
    ),
    "decomposed accents": lambda f: text(f).replace("ö", "o\u0308"),
    "byte-order mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows line ends": lambda f: text(f, lineterminator="\r\n"),
    "old mac line ends": lambda f: text(f, lineterminator="\r"),
    "empty rows": lambda f: "\n" + text(f).replace("\n", "\n\n,,,,,\n", 3) + "\n\n",
    "title": lambda f: "Customers\nExported 2024-05-01, by the sales office\n\n" + text(f),
    "padded title": lambda f: "Customers,,,,,\n,,,,,\nExported,2024-05-01,,,,\n" + text(f),
    "separator line": lambda f: "sep=;\n" + text(f, sep=";"),
    "trailing separators": lambda f: text(f).replace("\n", ",\n"),
    "comment": lambda f: "# one, two, three, four, five, six\n" + text(f),
    "joined marks": lambda f: "\ufeff" + text(f[:200]) + "\ufeff" + text(f[200:]),
    "joined files": lambda f: text(f[:200]) + text(f[200:]),
    "names in capitals": lambda f: text(f.rename(columns=lambda name: f" {name.upper()} ")),
    "row index": lambda f: f.to_csv(),
    "NA": lambda f: text(f, na_rep="NA"),
    "NULL": lambda f: text(f, na_rep="NULL"),
    "#N/A": lambda f: text(f, na_rep="#N/A"),
    "yes and no": lambda f: text(f.assign(member=f.member.map({True: "Yes", False: "no"}))),
    "ones and zeros": lambda f: text(f.assign(member=f.member * 1)),
    "day first": lambda f: dated(f, "%d/%m/%Y"),
    "month first": lambda f: dated(f, "%m/%d/%y"),
    "dotted dates": lambda f: dated(f, "%d.%m.%Y %H:%M"),
    "month names": lambda f: dated(f, "%b %d, %Y"),
    "long dates": lambda f: dated(f, "%A, %d %B %Y"),
    "spreadsheet dates": lambda f: dated(f, "%d-%b-%y"),
    "zoned times": lambda f: dated(f, "%Y-%m-%dT09:00:00+09:00"),
    "japanese dates": lambda f: dated(f, "%Y年%m月%d日"),
    "named zone": lambda f: dated(f, "%Y-%m-%d 09:00:00 JST"),
    "zone of a place": lambda f: dated(f, "%Y-%m-%d 09:00 Asia/Tokyo"),
    "twelve hours and a zone": lambda f: dated(f, "%m/%d/%Y 05:30 AM +05:30"),
    "hours from GMT": lambda f: dated(f, "%Y/%m/%d 01:00:00 AM GMT+1"),
    "C's dates": lambda f: dated(f, "%a %b %d 00:00:00 %Y"),
    "the shell's dates": lambda f: dated(f, "%a %b %d 01:00:00 CET %Y"),
    "server log": lambda f: dated(f, "%d/%b/%Y:02:00:00 +0200"),
    "compact times": lambda f: dated(f, "%Y%m%dT000000Z"),
    "japanese times": lambda f: dated(f, "%Y年%m月%d日 00時00分"),
    "japanese seconds": lambda f: dated(f, "%Y年%m月%d日00時00分00秒"),
    "japanese weekdays": lambda f: dated(f, "%Y/%m/%d(月)"),
    "joined unit": lambda f: amounts(f, lambda x: f"{x}kg"),
    "triangles and yen": lambda f: amounts(f, lambda x: f"\\{x:,}" if x > 0 else f"▲{-x:,}"),
    "padded currency": lambda f: amounts(f, lambda x: f"${x:10.2f}"),
    "symbol and code": lambda f: amounts(f, lambda x: f"${x} USD"),
    "code and symbol": lambda f: amounts(f, lambda x: f"USD ${x}"),
    "brackets and unit": lambda f: amounts(f, lambda x: f"{x}  kg" if x > 0 else f"({-x}) kg"),
    "square metres": lambda f: amounts(f, lambda x: f"{x} m²"),
    "wide digits": lambda f: text(
        f.assign(joined=f.joined.dt.strftime("%d/%m/%y").str.translate(WIDE_DIGITS))
    ),
    "small z": lambda f: dated(f, "%Y-%m-%dT00:00:00z"),
    "rupees": lambda f: amounts(f, lambda x: f"Rs. {x:,}"),
    "titles with numbers": lambda f: "Account:,12345,,,,Page 1\n2024-01-05,,,,,\n" + text(f),
    "grouped columns": lambda f: "Person,,Place,,When,What\n" + text(f),
    "total": lambda f: text(f) + f",{f.balance.sum():.2f},Total,,,\n",
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "parquet": lambda f: f.to_parquet(),
    "workbook": workbook,
}


def predictions(cli, trained_on, predicted_on):
    assert cli("train", trained_on, "--target fate -o model.json", FIXED).code == 0
    return cli("predict model.json", predicted_on).table


@pytest.mark.parametrize("way", WAYS)
def test_any_saving_gives_the_clean_model(cli, clean, way):
    content = WAYS[way](clean)
    Path("saved").write_bytes(content if isinstance(content, bytes) else content.encode())
    expected = predictions(cli, "clean.csv", "clean.csv")
    pd.testing.assert_frame_equal(cli("predict model.json saved").table, expected)
    pd.testing.assert_frame_equal(predictions(cli, "saved", "clean.csv"), expected)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["café", "Größe"]),
        ("cp1252", ["déjà", "élevé"]),
        ("cp932", ["解約", "継続する"]),
        ("utf-8", ["é", "ü"]),
        ("utf-16", ["é", "継続"]),
    ],
)
@pytest.mark.parametrize("n_rows", [6, 3000])
def test_encodings(cli, encoding, labels, n_rows):
    frame = pd.DataFrame({"x": np.arange(n_rows) % 2 + 0.5, "fate": labels * (n_rows // 2)})
    Path("saved").write_bytes(text(frame).encode(encoding))
    assert predictions(cli, "saved", "saved").prediction[:2].tolist() == labels


def test_a_long_file_reads_as_a_short_one_does(cli, clean):
    expected = predictions(cli, "clean.csv", "clean.csv")
    lines = text(pd.concat([clean] * 10)).splitlines()
    lines[3] = " " + lines[3]
    Path("long.csv").write_text("\n".join(["Title,,,,,", *lines[:900], ",,,,,", *lines[900:]]))
    np.testing.assert_array_equal(
        cli("predict model.json long.csv").table, pd.concat([expected] * 10)
    )


@pytest.mark.parametrize("way", ["decimal comma", "european", "thousands", "day first", "NA"])
def test_a_long_file_is_settled_as_a_short_one_is(cli, clean, way):
    many = pd.concat([clean] * 40)
    many.to_csv("clean.csv", index=False), Path("saved").write_text(WAYS[way](many))
    pd.testing.assert_frame_equal(
        *(predictions(cli, each, each) for each in ("saved", "clean.csv"))
    )


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), min_size=1),
    st.sampled_from(
        ["%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S.%f-0330", "%d/%m/%Y %I:%M:%S.%f %p"]
    ),
)
def test_moments_are_read_to_the_microsecond(moments, pattern):
    cells = pl.Series([each.strftime(pattern) for each in moments])
    micros = pl.Series(moments).dt.epoch("us") + 12_600_000_000 * pattern.endswith("0330")
    assert dates.written_dates(cells, "dmy").to_list() == (micros / 1e6).to_list()


def test_a_workbook_keeps_every_digit(cli):
    pd.DataFrame({"x": np.arange(40) * 1e-13, "fate": ["007"] * 20 + ["7"] * 20}).to_excel(
        "tiny.xlsx", index=False
    )
    assert (
        predictions(cli, "tiny.xlsx", "tiny.xlsx").prediction.tolist() == ["007"] * 20 + ["7"] * 20
    )


def test_standard_input(cli, clean, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text(clean).encode())))
    pd.testing.assert_frame_equal(
        predictions(cli, "-", "clean.csv"), predictions(cli, "clean.csv", "clean.csv")
    )


def test_a_file_without_a_header_goes_by_position(cli, clean):
    expected = predictions(cli, "clean.csv", "clean.csv")
    clean.to_csv("bare.csv", index=False, header=False)
    clean.drop(columns="fate").to_csv("new.csv", index=False, header=False)
    assert "seems to have no header" in cli("train bare.csv --target fate").err
    cli("train bare.csv --target 6 -o model.json", FIXED)
    pd.testing.assert_frame_equal(cli("predict model.json new.csv").table, expected)


def test_one_ambiguous_row_is_read_as_the_training_file_was(cli, clean):
    Path("days.csv").write_text(dated(clean, "%d/%m/%Y"))
    row = clean.index[(clean.joined.dt.day < 12) & (clean.joined.dt.day != clean.joined.dt.month)][
        0
    ]
    expected = predictions(cli, "days.csv", "days.csv")
    Path("one.csv").write_text(dated(clean.loc[[row]], "%d/%m/%Y"))
    np.testing.assert_array_equal(cli("predict model.json one.csv").table, expected.loc[[row]])


def test_roles_are_guessed_and_flags_override_them(cli, clean):
    random = np.random.default_rng(0)
    clean.assign(
        number=np.arange(600) + 1000,
        customer_id=random.permutation(10**5)[:600],
        code=[f"C{each}x" for each in range(600)],
        cents=random.permutation(10**5)[:600],
        note=[f"called about order {each} today" for each in range(600)],
        memo=[f"{each}番の注文について電話がありました" for each in range(600)],
        gene=[f"NM_{each}.1" for each in range(600)],
        doors=random.choice(["2", "3", "4", "5more"], 600),
        sex="F",
        blank=None,
    ).to_csv("data.csv", index=False)
    train = "train data.csv --target fate --json " + FIXED
    guessed = {
        "number": "id",
        "customer_id": "id",
        "code": "id",
        "cents": "number",
        "note": "text",
        "memo": "text",
        "gene": "id",
        "doors": "category",
        "sex": "category",
        "blank": "empty",
    }
    result = cli(train)
    assert guessed.items() <= result.json["roles"].items()
    assert "free text: note, memo" in result.err
    forced = cli(
        train, "--numeric number --id cents --categorical age --text city --drop note"
    ).json["roles"]
    assert [forced[name] for name in ("number", "cents", "age", "city", "note")] == [
        "number",
        "id",
        "category",
        "text",
        "dropped",
    ]


def test_rows_without_a_target_are_left_out_with_notice(cli, clean):
    clean.assign(fate=clean.fate.where(clean.index >= 5)).to_csv("data.csv", index=False)
    result = cli("train data.csv --target fate --json", FIXED)
    assert (result.json["rows"], "Left out 5 rows" in result.err) == (595, True)


def test_a_file_that_unpacks_too_far_is_refused(cli):
    Path("bomb.gz").write_bytes(gzip.compress(b"0" * 2**24) * 40)
    assert "limit" in cli("train bomb.gz --target y").err


@pytest.mark.parametrize(
    ("spell", "role"),
    [
        (lambda n: f"$ ({n * 97.3:,.2f})", "number"),
        (lambda n: f"USD {n * 1.5}", "number"),
        (lambda n: f"{n * 1.5} kg", "number"),
        (lambda n: f"{n * 1.5}-", "number"),
        (lambda n: f"{n // 12 + 2000}-{n % 12 + 1:02}", "date"),
        (lambda n: f"{n // 4}:{n % 4 * 15:02}", "date"),
        (lambda n: f"2020-01-01 10:00:{n:02},123", "date"),
        (lambda n: f"04 Sept {2000 + n}", "date"),
        (lambda n: str(1960 + n), "number"),
    ],
)
def test_amounts_and_times_keep_their_order(cli, spell, role):
    frame = pd.DataFrame({"year": map(spell, range(60)), "other": "x", "fate": np.arange(60) >= 25})
    frame.to_csv("data.csv", index=False)
    assert cli("train data.csv --target fate --json", FIXED).json["roles"]["year"] == role
    assert cli("evaluate model.json data.csv --json").json["accuracy"] == 1


def test_amounts_with_many_stray_words_are_not_taken_for_categories(cli):
    pd.DataFrame(
        {"x": [n + 0.5 if n % 5 else "#DIV/0!" for n in range(100)], "y": [0, 1] * 50}
    ).to_csv("data.csv", index=False)
    assert "row 2, column 'x': '#DIV/0!' is not a number" in cli("train data.csv --target y").err


@pytest.mark.parametrize(
    "new",
    [
        "2020,2019\nFEMALE,1.125\nMale,7.5\n",
        '"2019" "2020"\n"1" 1.25 "Female"\n"2" 7.5 "Male"\n',
        "2019,2020\n1.125,Female,\n7.5,Male,\n",
    ],
)
def test_a_file_to_predict_may_be_spelled_unlike_the_training_file(cli, new):
    sexes = np.resize(["Male", "male", "Female"], 90)
    frame = pd.DataFrame({"2019": np.arange(90) / 10, "2020": sexes})
    frame["fate"] = np.char.add(
        np.where(frame["2019"] > 5, "high", "low"), np.where(sexes == "Female", " f", " m")
    )
    Path("old.csv").write_text(text(frame, sep=";", decimal=","))
    Path("new.csv").write_text(new)
    assert predictions(cli, "old.csv", "new.csv").prediction.tolist() == ["low f", "high m"]


@pytest.mark.parametrize("n_rows", [4, 4000])
def test_a_quote_inside_a_cell_is_only_text(cli, n_rows):
    Path("data.csv").write_text("size,x,fate\n" + '5" nail,1,a\n7" nail,2,b\n' * (n_rows // 2))
    assert predictions(cli, "data.csv", "data.csv").prediction.tolist() == ["a", "b"] * (
        n_rows // 2
    )


def test_a_large_file_is_read_ahead(cli, clean, monkeypatch):
    expected = predictions(cli, "clean.csv", "clean.csv")
    monkeypatch.setattr(reading, "_WORTH_READING_AHEAD", 0)
    pd.testing.assert_frame_equal(predictions(cli, "clean.csv", "clean.csv"), expected)
