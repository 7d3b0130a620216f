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

_UNITS = r"^\p{Sc}\s*|\s*[\p{Sc}円%]$"
_NAMED_UNIT = r"^(?:[A-Z]{3} |[A-Z]{1,2}\$ ?)| [\p{L}°][\p{L}/²³.]{0,5}$"  # USD 5, R$ 5, 5 kg
_EXPONENT = r"(?:[eE][-+]?\d+)?$"
_PATTERNS = {
    ".": r"^[-+]?(?:\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[, '\u2019]\d{3})+)(?:\.\d*)?" + _EXPONENT,
    ",": r"^[-+]?(?:\d*|[1-9]\d{0,2}(?:[. '\u2019]\d{3})+)(?:,\d*)?" + _EXPONENT,
}


def looks_numeric(cell: str) -> bool:
    """Whether a cell is a number or a date rather than a name."""
    return bool(re.fullmatch(r"[-+\u2212($€£¥]{0,2}[.,]?\d[\d\s.,:/'+\-eETZ]*[%)$€£¥]?", cell))


def without_gaps(cells: pl.Series, spellings: tuple[str, ...] = MISSING) -> pl.Series:
    return cells.set(cells.str.to_lowercase().is_in(spellings).fill_null(False), None)


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The column as floats, if it is written the way programs write them."""
    if cells.head(100).cast(pl.Float64, strict=False).null_count() > cells.head(100).null_count():
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == cells.null_count() else None


def may_hold_numbers(cells: pl.Series) -> bool:
    sample = without_gaps(cells.gather_every(len(cells) // 1000 + 1)).drop_nulls()
    sample = sample.str.replace(_NAMED_UNIT, "")
    return len(sample) == 0 or 2 * sample.str.contains(r"^\W{0,4}\d[\W\deE円]*$").sum() >= len(
        sample
    )


def written_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Floats, or null where a cell is not a number with this decimal mark."""
    text = cells.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    if text.str.extract(_NAMED_UNIT, 0).drop_nulls().n_unique() == 1:  # 5 kg and 5 g are not alike.
        text = text.str.replace(_NAMED_UNIT, "")
    text = (
        text.str.replace(r"^\p{Sc}? *\((.*)\)$", "-$1")
        .str.replace(r"^(.*\d)-$", "-$1")
        .str.replace(r"^([-+])\p{Sc}", "$1")
    )
    bare = text.str.replace_all(_UNITS, "")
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
    return cells.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Float64)
