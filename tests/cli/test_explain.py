import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import stumpwise
from tests.support import FIXED

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)


def test_explain_describes_the_model_and_each_row(cli, clean):
    cli("train clean.csv --target fate", FIXED)
    assert "Rules" in cli("explain model.json").out
    table, model = (
        cli("explain model.json clean.csv --reasons 2").table,
        stumpwise.load("model.json"),
    )
    X = clean.drop(columns="fate")
    assert list(table) == ["prediction", "probability", "reason_1", "reason_2"]
    assert table.prediction.tolist() == model.predict(X).tolist()
    strongest = X.columns[np.abs(model.contributions(X)[:, :-1]).argmax(axis=1)]
    assert table.reason_1.str.split(":").str[0].tolist() == strongest.tolist()
    assert table.reason_1.str.startswith("city: Oslo (+").any()


def test_suspects_are_listed_by_their_row_in_the_file(cli, clean):
    row = (clean.balance * (clean.city == "Oslo") * clean.member).argmax()
    clean.loc[row, "fate"] = "leaves"
    clean.to_csv("data.csv", index=False)
    cli("train data.csv --target fate", FIXED)
    assert cli("explain model.json data.csv --suspects 1").table.to_numpy().tolist() == [
        [row + 2, "leaves", "stays"]
    ]


def test_export_writes_what_the_library_does(cli, clean):
    cli("train clean.csv --target fate", FIXED)
    assert [
        cli("export model.json --to", kind, f"-o model.{kind}").code for kind in ("c", "onnx")
    ] == [0, 0]
    model = stumpwise.load("model.json")
    assert Path("model.c").read_text() == stumpwise.export.to_c(model)
    assert Path("model.onnx").read_bytes() == stumpwise.export.to_onnx(model).SerializeToString()


def test_reports_of_a_regressor_and_on_new_rows(cli, clean):
    clean[:500].to_csv("old.csv", index=False)
    assert cli("train old.csv --target balance --max-depth 2 --report train.html").code == 0
    assert cli("explain model.json clean.csv --report new.html").code == 0
    assert "Scores on held-out rows" in Path("train.html").read_text()
    assert "Scores on 600 rows of clean.csv" in Path("new.html").read_text()
    assert "median" in cli("explain model.json clean.csv").err


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
@pytest.mark.parametrize("depth", [1, 3])
def test_the_report_works_offline_on_a_phone_and_names_stay_text(cli, clean, tmp_path, depth):
    names = {
        "age": "$x^$",
        "city": "<script>document.title=1</script>",
        "balance": "残高" + "x" * 80,
        "fate": "<b>y",
    }
    clean.rename(columns=names).to_csv("data.csv", index=False)
    assert (
        cli(
            "train data.csv --target <b>y --report report.html",
            FIXED,
            f"--max-depth {depth} --n-estimators 60",
        ).code
        == 0
    )
    Path("phone.html").write_text(
        """<iframe src="report.html" style="width:360px" onload="
        const page = this.contentDocument, images = [...page.images];
        document.body.textContent = JSON.stringify({
          text: page.body.innerText, intruders: page.querySelectorAll('script, b, link').length,
          overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
          drawn: images.map(each => each.naturalWidth > 0 && each.src.startsWith('data:'))
        })"></iframe>"""
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        BROWSER,
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "phone.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert all(name in page["text"] for name in names.values())
    assert (page["intruders"], page["overflow"], all(page["drawn"]), len(page["drawn"]) >= 5) == (
        0,
        0,
        True,
        True,
    )
