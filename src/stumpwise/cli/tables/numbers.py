"""Numbers, truth values and gaps, as people spell them."""

import re

import polars as pl

SURELY_MISSING = (
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#na",
    "<na>",
    "nan",
    "nat",
    "null",
    "(null)",
    "\\n",
    "?",
)
MISSING = (*SURELY_MISSING, "none", "nil", "missing", "unknown", "-", "--", "\u2013", "\u2014", ".")
_TRUTH_WORDS = {"true": 1, "false": 0, "yes": 1, "no": 0}
_TRUTH_LETTERS = ({"y": 1, "n": 0}, {"t": 1, "f": 0})

_CURRENCY = r"(?:[A-Z]{3} )?[A-Z]{0,2}[\p{Sc}\\]|(?:Rs|kr|Fr)\.?|[A-Z]{3} |USD|EUR|GBP|JPY|CHF|INR"
_MEASURE = r"[\p{L}/]{0,3}(?:m|ft)[23]|[\p{L}\p{Sc}°][\p{L}/.\u2044]{0,5}"
_UNIT = rf"^(?:{_CURRENCY}) *| *(?:{_MEASURE})$"  # $5, USD 5, R$ 5, 5 kg, 5万円
_SYMBOLS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "円": "¥", "\\": "¥"}
_MINUS = r"[\u2212▲△]"
_EXPONENT = r"(?:[eE][-+]?\d+)?$"
_PATTERNS = {
    ".": r"^[-+]?(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[, '\u2019]\d{3})+)(?:\.\d*)?" + _EXPONENT,
    ",": r"^[-+]?(?:\d*|[1-9]\d{0,2}(?:[. '\u2019]\d{3})+)(?:,\d*)?" + _EXPONENT,
}


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number or a date rather than a name."""
    return bool(re.fullmatch(r"[-+\u2212($€£¥]{0,2}[.,]?\d[\d\s.,:/'+\-eETZ]*[%)$€£¥]?", cell))


def without_gaps(cells: pl.Series, spellings: tuple[str, ...] = MISSING) -> pl.Series:
    words = cells.filter(~cells.str.contains("[0-9]")).unique()  # No gap is spelt with a digit.
    gaps = words.filter(words.str.to_lowercase().is_in(spellings))
    return cells.set(cells.is_in(gaps.implode()).fill_null(False), None) if len(gaps) else cells


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The column as floats, if it is written the way programs write them."""
    if cells.head(100).cast(pl.Float64, strict=False).null_count() > cells.head(100).null_count():
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None


def comma_numbers(cells: pl.Series) -> pl.Series | None:
    """The column as floats, if it is plain but for commas that cannot be parting thousands."""
    head = cells.head(100)
    if (
        not head.str.contains(r",(?:\d\d?|\d{4,})$").any()
        or cells.str.contains(".", literal=True).any()
    ):
        return None
    return plain_numbers(cells.str.replace(",", ".", literal=True))


def may_hold_numbers(cells: pl.Series) -> bool:
    sample = without_gaps(cells.gather_every(len(cells) // 1000 + 1)).drop_nulls()
    sample = _without_unit(_with_plain_signs(sample))
    return len(sample) == 0 or 2 * sample.str.contains(r"^\W{0,4}\d[\W\deE]*$").sum() >= len(sample)


def _with_plain_signs(cells: pl.Series) -> pl.Series:
    """With any sign just before the digits."""
    return (
        cells.str.normalize("NFKC")
        .str.replace(_MINUS, "-")
        .str.replace(rf"^({_CURRENCY})? *\((.*)\)(\D*)$", "-$1$2$3")
        .str.replace(r"^(.*\d)-$", "-$1")
        .str.replace(rf"^([-+])({_CURRENCY}) *", "$2$1")
    )


def _units(text: pl.Series) -> list[str]:
    amounts = text.filter(text.str.contains(r"\d"))
    written = amounts.str.extract_all(_UNIT).list.join(" ").unique().head(100)
    words = ({_SYMBOLS.get(word, word) for word in each.casefold().split()} for each in written)
    return sorted({" ".join(sorted(each)) for each in words if each})


def units_of(cells: pl.Series) -> list[str]:
    """The currencies and measures in which a column's amounts are written, in lower case."""
    return _units(_with_plain_signs(cells))


def _without_unit(text: pl.Series) -> pl.Series:
    """5 kg and 5 g are not alike, so they keep theirs."""
    if not text.str.contains(r"[\p{L}\p{Sc}°\\]").any() or len(_units(text)) != 1:
        return text
    is_amount = text.str.contains(r"\d")
    # Letters that touch the digits may be a slip, a code such as 12A, or a factor such as 5k.
    is_rare = 2 * text.str.contains(_UNIT).filter(is_amount).sum() <= is_amount.sum()
    if text.str.contains(r"\d[\p{L}--円]\D*$" if is_rare else r"\d(?:[A-Zk万]|th)$").any():
        return text
    return text.str.replace_all(_UNIT, "").zip_with(is_amount, text)


def written_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Floats, or null where a cell is not a number with this decimal mark."""
    text = _without_unit(_with_plain_signs(cells))
    bare = text.str.replace(r"\s*%$", "")
    digits = bare.str.replace_all(rf"[^-+\deE{decimal}]", "").str.replace(",", ".", literal=True)
    return pl.select(
        pl.when(bare.str.contains(_PATTERNS[decimal]))
        .then(digits + pl.when(text.str.ends_with("%")).then(pl.lit("e-2")).otherwise(pl.lit("")))
        .when(bare.str.contains(r"^(?i)[-+]?inf(inity)?$"))
        .then(bare)
        .cast(pl.Float64, strict=False)
        .alias(cells.name)
    ).to_series()


def spells_truth(distinct: pl.Series) -> bool:
    """Whether a column's values are yes and no. Letters count only as a pair: F may be female."""
    found = set(distinct.str.to_lowercase())
    truths = {_TRUTH_WORDS.get(word) for word in found}
    return truths == {0, 1} or any(found == set(pair) for pair in _TRUTH_LETTERS)


def truth_values(cells: pl.Series) -> pl.Series:
    """1 or 0, or null where a cell is neither."""
    spellings = _TRUTH_WORDS | _TRUTH_LETTERS[0] | _TRUTH_LETTERS[1]
    distinct = cells.drop_nulls().unique()
    meant = distinct.str.to_lowercase().replace_strict(
        spellings, default=None, return_dtype=pl.Float64
    )
    return cells.replace_strict(distinct, meant, default=None, return_dtype=pl.Float64)
