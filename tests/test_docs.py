"""The code in the docs and examples runs."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from benchmarks.datasets import DATA
from stumpwise.cli.main import main
from tests.support import needs_data

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:shap")
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[needs_data] * (page.stem == "spam"))
        for page in PAGES
    ],
)
def test_a_page(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    if page.stem == "spam":
        shutil.copy(DATA / "raw" / "sms.tsv", tmp_path / "SMSSpamCollection")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        for command in re.findall(r"^\$ stumpwise (.*)", code.replace("\\\n", ""), re.MULTILINE):
            assert main(shlex.split(command)) == 0
    plt.close("all")


def test_boosting_beats_the_other_ensembles_of_stumps():
    accuracies = runpy.run_path(ROOT / "examples" / "ensembles.py")["accuracies"]
    assert max(accuracies, key=accuracies.get) == "boosting"


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
