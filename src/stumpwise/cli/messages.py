"""What the command line tells people. Results go to standard output, all else to standard error."""

import sys
from collections.abc import Iterable

told: set[str] = set()


def shown(text: object, most: int = 60) -> str:
    """Text from a user's file, cut short and without characters that a terminal would obey."""
    text = str(text)
    cut = text if len(text) <= most else text[: most - 3] + "..."
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in cut)


def listed(items: Iterable[object], most: int = 8) -> str:
    texts = [shown(item) for item in items]
    return ", ".join(texts[:most]) + (
        f" and {len(texts) - most:,} more" if len(texts) > most else ""
    )


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def notice(message: str) -> None:
    """Each is given once, though a large file is read several times."""
    if message not in told:
        told.add(message)
        print(message, file=sys.stderr)
