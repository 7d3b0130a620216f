"""Short ways to train on a few columns, and to predict from some text."""

from pathlib import Path

import pandas as pd

from tests.support import FIXED


def trained(cli, columns, options=""):
    pd.DataFrame(columns).to_csv("data.csv", index=False)
    return cli("train data.csv --target y -o m.json --json", FIXED, options)


def predicted(cli, content, options=""):
    Path("new.csv").write_text(content)
    return cli("predict m.json new.csv", options)
