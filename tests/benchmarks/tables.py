"""Figures as Markdown, for the terminal and for the page in the docs."""

import re
from collections.abc import Sequence

from figures import Figure

HEADING = ["Figure", "Measured", "Target", "Verdict", "Detail"]


def line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def table(figures: dict[str, list[Figure]]) -> str:
    """All benchmarks, with the columns lined up."""
    rows = [["Benchmark", *HEADING]]
    rows += [[name, *figure.cells()] for name, some in figures.items() for figure in some]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    widths[-1] = len(HEADING[-1])
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(line(list(map(str.ljust, row, widths))) for row in rows)


def with_figures(page: str, name: str, figures: list[Figure], caption: str) -> str:
    """Replaces what stands between the benchmark's two marks, if the page has them."""
    rows = [line(HEADING), "|---" * len(HEADING) + "|", *(line(f.cells()) for f in figures)]
    block = "\n".join([f"<!-- {name} -->", caption, "", *rows, "", f"<!-- /{name} -->"])
    return re.sub(f"<!-- {name} -->.*?<!-- /{name} -->", lambda _: block, page, flags=re.S)
