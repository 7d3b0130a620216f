"""Free text as features: whether each word, and each pair of neighbouring words, occurs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from stumpwise.data.columns import MAX_LEVELS

# In scripts that put no spaces between words, each character is a word. Pairs then catch most.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[{_UNSPACED}]|[\w&&[^{_UNSPACED}]]+|[\p{{Sc}}\p{{So}}!%]"
# Two characters of a script without spaces say about as much as a word.
_PROSE_WORD = rf"[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}]+"


def is_prose(distinct: Any, n_cells: int) -> bool:
    """Whether the distinct strings of so many cells are free text, rather than names or codes."""
    n_words = pl.Series(distinct[:1000]).str.count_matches(_PROSE_WORD).to_numpy().mean()
    is_varied = len(distinct) > min(MAX_LEVELS, n_cells / 2)
    return bool((n_words >= 3 and is_varied) or (n_words >= 7 and len(distinct) > 50))


def count_terms(
    texts: Sequence[str | None], known: Sequence[str], may_add: bool
) -> tuple[Any, list[str]]:
    """A matrix of texts by terms, with 1 where a term occurs; and the terms."""
    words = (
        pl.DataFrame({"term": texts}, {"term": pl.String})
        .lazy()
        .with_row_index("text")
        .with_columns(
            pl.col("term").str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
        )
        .explode("term")
        .drop_nulls()
        .collect()
    )
    pairs = words.with_columns(pl.col("term") + " " + pl.col("term").shift(-1)).filter(
        pl.col("text") == pl.col("text").shift(-1)
    )
    found = pl.concat([words, pairs])
    terms = pl.Series("term", known, pl.String)
    if may_add:
        terms = pl.concat([terms, found["term"].unique()]).unique().sort()
    hits = found.join(terms.to_frame().with_row_index("feature"), on="term")
    places = hits["text"].to_numpy(), hits["feature"].to_numpy()
    matrix = sparse.csr_array((np.ones(len(hits), bool), places), (len(texts), len(terms)))
    return matrix, terms.to_list()
