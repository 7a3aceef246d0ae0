"""Lines and tables, laid out for a terminal or a notebook. Whatever the users' names hold, they stay text."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import bidirectional, category

from rich.cells import cell_len

_WIDTH = 120
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


@dataclass(frozen=True)
class Grid:
    """A table: a label for each row, and columns that each have a heading and a cell for each row."""

    title: str
    labels: Sequence[str]
    columns: Sequence[tuple[str, Sequence[str]]]


# A paragraph is a list of lines.
Passage = Grid | list[str]


def printable(text: str) -> str:
    """`text` with escapes in place of whatever could command a terminal, start a line or reorder one."""
    if text.isprintable():
        return text
    return "".join(repr(letter)[1:-1] if _is_command(letter) else letter for letter in text)


def _is_command(letter: str) -> bool:
    return category(letter) in ("Cc", "Cs", "Zl", "Zp") or bidirectional(letter) in _REORDERING


def as_text(passages: Sequence[Passage]) -> str:
    paragraphs = (
        _grid_lines(passage) if isinstance(passage, Grid) else map(printable, passage) for passage in passages
    )
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in paragraphs)))


def _grid_lines(grid: Grid) -> list[str]:
    """As in R, columns that pass the page's edge continue in another panel below."""
    labels = _aligned(["", *grid.labels], left=True)
    panels = [labels]
    for heading, cells in grid.columns:
        column = _aligned([heading, *cells], left=not heading)
        if heading and panels[-1] is not labels and cell_len(panels[-1][0] + column[0]) >= _WIDTH:
            panels.append(labels)
        gap = "  " if heading else " "
        panels[-1] = [line + gap + cell for line, cell in zip(panels[-1], column, strict=True)]
    return [printable(grid.title) + ":", *(line.rstrip() for panel in panels for line in panel)]


def _aligned(cells: list[str], *, left: bool) -> list[str]:
    cells = [printable(cell) for cell in cells]
    width = max(map(cell_len, cells))
    padded = ((cell, " " * (width - cell_len(cell))) for cell in cells)
    return [cell + padding if left else padding + cell for cell, padding in padded]


def as_html(passages: Sequence[Passage]) -> str:
    parts = (
        _grid_html(passage) if isinstance(passage, Grid) else f"<p>{'<br>'.join(map(_safe, passage))}</p>"
        for passage in passages
        if passage
    )
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _grid_html(grid: Grid) -> str:
    head = "".join(f"<th>{_safe(heading)}</th>" for heading, _ in grid.columns)
    body = "".join(
        f'<tr><th scope="row">{_safe(label)}</th>'
        + "".join(f"<td>{_safe(cells[row])}</td>" for _, cells in grid.columns)
        + "</tr>"
        for row, label in enumerate(grid.labels)
    )
    caption = f"<caption>{_safe(grid.title)}</caption>"
    return f"<table>{caption}<thead><tr><th></th>{head}</tr></thead><tbody>{body}</tbody></table>"


def _safe(text: str) -> str:
    return escape(printable(text))
