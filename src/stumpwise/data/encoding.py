"""Turning the bytes of users' files into text."""

from collections.abc import Sequence

import charset_normalizer

ENCODINGS = ("utf_8", "utf_16", "cp1252", "cp932")


def decoding(
    data: bytes, encodings: Sequence[str] = ENCODINGS
) -> charset_normalizer.CharsetMatch | None:
    """The likeliest reading, UTF-8 if that is one; None if the data are not text."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=list(encodings), threshold=10)
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    return None if match is None or "\0" in str(match)[:4096] else match
