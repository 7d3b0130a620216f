"""Headings, paragraphs and tables, shown as plain text or as HTML."""

import dataclasses
import html
import unicodedata
from collections.abc import Sequence
from typing import Any, Self

_SHORT = 60


@dataclasses.dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    table: Sequence[Sequence[str]] = ()  # The first row is the header; the first column is words.

    def text(self) -> str:
        rows = [[_printable(cell) for cell in row] for row in self.table]
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        lines = [_printable(self.title), *(f"  {_printable(each)}" for each in self.paragraphs)]
        for row in rows:
            pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
            figures = [pad + cell for pad, cell in zip(pads[1:], row[1:], strict=True)]
            # Long words come last, where they push nothing out of line.
            cells = [*figures, row[0]] if widths[0] > _SHORT else [row[0] + pads[0], *figures]
            lines.append("  " + "  ".join(cells).rstrip())
        return "\n".join(lines)

    def html(self) -> str:
        rows = (
            "<tr>"
            + "".join(
                f"<t{'dh'[index == 0]}>{_escaped(cell)}</t{'dh'[index == 0]}>" for cell in row
            )
            + "</tr>"
            for index, row in enumerate(self.table)
        )
        table = f'<div style="overflow-x:auto"><table>{"".join(rows)}</table></div>' * bool(
            self.table
        )
        paragraphs = "".join(f"<p>{_escaped(each)}</p>" for each in self.paragraphs)
        return f"<h3>{_escaped(self.title)}</h3>{paragraphs}{table}"


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _escaped(text: str) -> str:
    return html.escape(_printable(text))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


class Document(str):
    """Text in a terminal, and HTML in a notebook."""

    sections: Sequence[Section]

    def __new__(cls, sections: Sequence[Section]) -> Self:
        self = super().__new__(cls, "\n\n".join(section.text() for section in sections))
        self.sections = sections
        return self

    def __getnewargs__(self) -> Any:
        return (self.sections,)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        # The classes keep a notebook from typesetting a name such as $x^$.
        body = "".join(section.html() for section in self.sections)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
