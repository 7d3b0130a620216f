import dataclasses
import io
import json

import pandas as pd
import pytest

from stumpwise.cli.main import main


@dataclasses.dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def table(self):
        assert self.code == 0, self.err
        return pd.read_csv(io.StringIO(self.out), dtype={"prediction": str}, keep_default_na=False)


@pytest.fixture
def cli(capsysbinary, tmp_path, monkeypatch):
    """Runs a command line in an empty folder. A string is split at spaces; a path is not."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [
            word
            for part in parts
            for word in (part.split() if isinstance(part, str) else [str(part)])
        ]
        try:
            code = main(words)
        except SystemExit as error:
            code = error.code
        return Result(code, *(stream.decode() for stream in capsysbinary.readouterr()))

    return run


@pytest.fixture
def clean(customers, tmp_path):
    """A frame, saved as clean.csv."""
    frame = customers[0].assign(fate=customers[1])
    frame.to_csv(tmp_path / "clean.csv", index=False)
    return frame
