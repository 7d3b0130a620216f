"""The progress bar."""

import contextlib
from collections.abc import Iterator
from typing import Any

from stumpwise.boosting.booster import Tick

ON_LONG_WORK = "auto"


@contextlib.contextmanager
def progress(verbose: Any, n_rounds: int | None) -> Iterator[Tick]:
    """`ON_LONG_WORK` shows the bar only after a second, and only on a terminal."""
    if not verbose:
        yield lambda _: None
        return
    from tqdm import tqdm

    is_shy = verbose == ON_LONG_WORK
    options = {"delay": 1, "leave": False, "disable": None} if is_shy else {}
    with tqdm(desc="Boosting", total=n_rounds, unit=" rounds", **options) as bar:

        def tick(n_more: int) -> None:
            if not bar.disable and bar.total and bar.n + n_more > bar.total:
                bar.set_description("Calibrating", refresh=False)
                bar.total += n_rounds * -((bar.total - bar.n - n_more) // (n_rounds or 1))
            bar.update(n_more)

        yield tick
