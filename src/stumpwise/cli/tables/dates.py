"""Dates and times, as people spell them, in seconds since 1970."""

import itertools

import polars as pl

_DATES = ("%Y-%m-%d", "%d %B %Y", "%B %d %Y", "%d-%B-%y", "%d-%B-%Y", "%Y-%B-%d")
_BY_ORDER = {"dmy": ("%d-%m-%y", "%d-%m-%Y"), "mdy": ("%m-%d-%y", "%m-%d-%Y")}
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z")
_DATE_LIKE = (
    r"^(?:[A-Za-z]{3,9},? )?(?:\d{1,4}[-/.年 ] ?(?:\d{1,2}|[A-Za-z]{3,9}\.?)[-/.月, ] ?\d{1,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2}(?:st|nd|rd|th)?,? \d{4}|\d\d?:\d\d)(?:\D|$)"
    r"|^(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])$"
)


def may_hold_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(200)
    return 2 * sample.str.contains(_DATE_LIKE).sum() > len(sample)


def written_dates(cells: pl.Series, order: str) -> pl.Series:
    """Seconds, or null where a cell is not a date with the day and month in this order."""
    distinct = cells.drop_nulls().unique()
    text = (
        distinct.str.normalize("NFKC")
        .str.replace(r"^(?i)(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
        .str.replace(r"^(\d+)[/.年] ?(\w+?)[/.月] ?(\d+)日?", "$1-$2-$3")
        .str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1")
        .str.replace(r"(:\d\d),(\d)", "$1.$2")
        .str.replace(r"Sept\b", "Sep")
        .str.replace(r"^(\d{4})[-/](\d\d)$", "$1-$2-01")
        .str.replace(r"^(\d\d?:)", "1970-01-01 $1")
        .str.replace_all(r",|(?:([a-z])\.)", "$1")
        .str.replace(r" ?(?:Z|UTC|GMT)$", "+00:00")
        .str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    )
    # A year of two digits must not be taken for the first century, nor 1.2.3 for a date.
    has_year_first = text.str.contains(r"^\d{4}-")
    is_whole = text.str.contains(r"^\d{4}-|^\w+[- ]\w+[- ](?:\d\d|\d{4})\b")
    is_dotted = distinct.str.contains(r"^\d{1,2}\.")  # Nobody writes the month first with dots.
    seconds = pl.Series(cells.name, [None] * len(text), pl.Float64)
    for time, date in itertools.product(_TIMES, _DATES + _BY_ORDER[order]):
        is_open = seconds.is_null() & is_whole & (has_year_first == date.startswith("%Y"))
        rows = (is_open & ~is_dotted if date.startswith("%m") else is_open).arg_true()
        parsed = text.gather(rows).str.to_datetime(date + time, time_unit="us", strict=False)
        seconds.scatter(rows, parsed.dt.epoch("us") / 1e6)
    return cells.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)
