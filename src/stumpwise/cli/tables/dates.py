"""Dates and times, as people spell them, in seconds since 1970."""

import itertools
import re
import zoneinfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

_DAY, _EXCELS_DAY = 86_400, -25_568
_DATES = ("%Y-%m-%d", "%d %B %Y", "%B %d %Y", "%d-%B-%y", "%d-%B-%Y", "%Y-%B-%d")
_BY_ORDER = {
    "dmy": ("%d-%m-%y", "%d-%m-%Y"),
    "mdy": ("%m-%d-%y", "%m-%d-%Y"),
    "ymd": ("%y-%m-%d",),
}
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_DATE_LIKE = (
    r"^(?:[A-Za-z]{3,9},? )?(?:\d{1,4}[-/.年 ] ?(?:\d{1,2}|[A-Za-z]{3,9}\.?)[-/.月, ] ?\d{1,4}"
    r"|[A-Za-z]{3,9}\.? +\d{1,2}(?:(?:st|nd|rd|th)?,? \d{4}| \d\d:\d\d:\d\d (?:\w+ )?\d{4})"
    r"|\d\d?:\d\d|\d{8}T\d{6})(?:\D|$)"
    r"|^(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])$"
)
# Each is applied in turn, to bring a cell to one of the forms above.
_RESPELLINGS = (
    (r"^(?i)(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?\([月火水木金土日]\)", ""),
    (r"^([A-Za-z]{3}) +(\d\d?) (\d\d:.+) (\d{4})$", "$1 $2 $4 $3"),  # C's and the shell's.
    (r"^(\d+)[/.年] ?(\w+?)[/.月] ?(\d+)日? ?:?", "$1-$2-$3 "),
    (r"(\d+)時(\d+)分(?:(\d+)秒)?", "$1:$2:0$3"),
    (r":0(\d\d)$", ":$1"),
    (r"^(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d))", "$1-$2-$3 $4:$5:$6"),
    (r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3"),
    (r"(\d) ?T(\d)", "$1 $2"),
    (r"(\d)(?:st|nd|rd|th)\b", "$1"),
    (r"(:\d\d),(\d)", "$1.$2"),
    (r"Sept\b", "Sep"),
    (r"^(\d{4})[-/](\d\d)$", "$1-$2-01"),
    (r"^(\d\d?:)", "1970-01-01 $1"),
    (r" ?,|([a-z])\.| $", "$1"),
)
_CLOCK_AND_ZONE = (
    r"^(?<clock>.*:\d\d(?:\.\d+)?(?: ?(?i:[ap]m))?) ?"
    r"(?<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[Zz]|[A-Z]{3,4}|[A-Z]\w+/[\w/]+)$"
)
_DAY_AND_CLOCK = (
    r"^([-/.0-9]+)[ T]([0-9]{1,2}:[0-9]{2})(?::([0-5][0-9](?:\.[0-9]{1,6})?))?"
    r"((?:[-+ Z][-+:0-9A-Z ]*)?)$"
)
_PLAIN_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T])[0-9]{2}:[0-9]{2}:[0-5][0-9](Z?)$"
# Hours east. CST and IST are left out: each names several zones.
_ZONES = {
    "Z": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}


def may_hold_dates(cells: pl.Series) -> bool:
    sample = cells.drop_nulls().head(200)
    return 2 * sample.str.contains(_DATE_LIKE).sum() > len(sample)


def may_start_with_years(cells: pl.Series) -> bool:
    """Most dates such as 24/01/05 can be read from either end; but years vary less than days."""
    sample = cells.gather_every(len(cells) // 10_000 + 1)
    parts = (
        sample.str.normalize("NFKC")
        .str.extract_groups(r"^([0-9]{2})\D\d\d?\D([0-9]{1,2})(?:\D|$)")
        .struct
    )
    first, last = (part.drop_nulls().cast(int).to_numpy() for part in parts.unnest())
    if set(first) <= {1, 15, 28, 29, 30, 31}:  # The days of monthly or yearly figures.
        return False
    return 2 * len(set(first)) < len(set(last)) and last.max() - last.min() >= 20


def have_whole_years_first(cells: pl.Series) -> bool:
    """Such dates are the same in any order."""
    return bool(cells.str.contains(r"^\d{4}").all())


def plain_moments(cells: pl.Series) -> pl.Series | None:
    """The column in seconds, if it is written the way programs write it: in a fifth of the time."""
    first = next(iter(cells.drop_nulls().head(1)), "")
    if not (match := re.fullmatch(_PLAIN_MOMENT, first)):
        return None
    between, zone = match.groups()
    moments = cells.str.to_datetime(
        f"%Y-%m-%d{between}%H:%M:%S{zone}", time_unit="us", strict=False, cache=False
    )
    # polars alone would put 24-01-05 in the first century.
    is_plain = moments.count() == cells.count() and cells.str.contains(_PLAIN_MOMENT).all()
    return moments.dt.epoch("us") / 1e6 if is_plain else None


def written_dates(cells: pl.Series, order: str) -> pl.Series:
    """Seconds, or null where a cell is not a date with its parts in this order."""
    if not cells.drop_nulls().head(100).str.contains(_DAY_AND_CLOCK).all():
        return _each_distinct(cells, order)
    # A million moments have few days and few minutes of the day between them.
    day, minute, second, zone = cells.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
    seconds = _each_distinct(day, order) + _each_distinct(minute + zone, order)
    seconds = (seconds * 1e6 + (second.cast(float).fill_null(0) * 1e6).round()) / 1e6
    rest = (seconds.is_null() & cells.is_not_null()).arg_true()
    return seconds.scatter(rest, _each_distinct(cells.gather(rest), order)).alias(cells.name)


def _each_distinct(cells: pl.Series, order: str) -> pl.Series:
    distinct = cells.drop_nulls().unique()
    text = distinct.str.normalize("NFKC")
    for pattern, replacement in _RESPELLINGS:
        text = text.str.replace_all(pattern, replacement)
    clocks, zones = text.str.extract_groups(_CLOCK_AND_ZONE).struct.unnest()
    text = clocks.fill_null(text)
    # A year of two digits must not be taken for the first century, nor 1.2.3 for a date.
    has_year_first = text.str.contains(r"^\d{4}-")
    is_whole = text.str.contains(r"^\d{4}-|^\w+[- ]\w+[- ](?:\d\d|\d{4})\b")
    is_whole |= text.str.contains(r"^\d\d-\d+-\d\b") & (order == "ymd")
    is_dotted = distinct.str.contains(r"^\d{1,2}\.")  # Nobody writes the month first with dots.
    seconds = pl.Series(cells.name, [None] * len(text), pl.Float64)
    for time, date in itertools.product(_TIMES, _DATES + _BY_ORDER[order]):
        if not seconds.has_nulls():
            break
        is_open = seconds.is_null() & is_whole & (has_year_first == date.startswith("%Y"))
        rows = (is_open & ~is_dotted if date.startswith("%m") else is_open).arg_true()
        parsed = text.gather(rows).str.to_datetime(date + time, time_unit="us", strict=False)
        seconds.scatter(rows, parsed.dt.epoch("us") / 1e6)
    seconds = _in_utc(seconds, zones) if zones.count() else seconds
    return cells.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)


def on_day_of(seconds: pl.Series, thresholds: NDArray[np.float64]) -> pl.Series:
    """Times without a date, for a model that may have learnt them on the day Excel counts from."""
    days = np.unique(thresholds[np.isfinite(thresholds)] // _DAY)
    is_moved = days.tolist() == [_EXCELS_DAY] and (seconds // _DAY == 0).all()
    return seconds + _EXCELS_DAY * _DAY if is_moved else seconds


def _in_utc(seconds: pl.Series, zones: pl.Series) -> pl.Series:
    """Null where a zone is unknown."""
    sign, hours, minutes = zones.str.extract_groups(
        r"([-+])([0-9]{1,2}?):?([0-9]{2})?$"
    ).struct.unnest()
    east = (sign + "1").cast(int) * (hours.cast(int) + minutes.cast(int).fill_null(0) / 60)
    east = east.fill_null(
        zones.fill_null("Z").str.to_uppercase().replace_strict(_ZONES, default=None)
    )
    utc = seconds - 3600 * east
    if places := set(zones.filter(east.is_null()).unique()):
        for place in places & {name for name in zoneinfo.available_timezones() if "/" in name}:
            rows = (zones == place).arg_true()
            clock = (seconds.gather(rows) * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
            zoned = clock.dt.replace_time_zone(place, ambiguous="earliest", non_existent="null")
            utc.scatter(rows, zoned.dt.epoch("us") / 1e6)
    return utc
