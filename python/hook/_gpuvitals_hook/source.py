"""Finds the line that makes a variable grow. It reads the text, since a parser takes too long."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

_ADDING = (".append(", ".extend(", ".add(", ".update(", ".setdefault(", ".put(", ".insert(", "+=")

_lines: dict[tuple[str, str, int], int] = {}


def _after_name(line: str, name: str) -> str | None:
    """What follows the name in a line of code, if it stands there as a whole word."""
    before, found, rest = line.partition("#")[0].partition(name)
    is_part = any(edge.isalnum() or edge == "_" for edge in (before[-1:], rest[:1]))
    return rest.lstrip() if found and not is_part else None


def _adds(rest: str, name: str) -> bool:
    if rest.startswith("["):
        return "] =" in rest or any(word in rest for word in _ADDING)
    return rest.startswith(_ADDING) or (rest.startswith("=") and name in rest)


def _search(name: str, path: str, first: int) -> int:
    try:
        with open(path, errors="replace") as source:
            lines = source.read(1 << 20).split("\n")
    except OSError:
        return 0
    ranked = [
        (not _adds(rest, name), number)
        for number, line in enumerate(lines, 1)
        if number >= first and name in line and (rest := _after_name(line, name)) is not None
    ]
    return min(ranked, default=(True, 0))[1]


def line_that_adds(name: str, path: str, function: CodeType | None) -> int:
    """Or else the first line that names it, or 0."""
    key = (name, path, function.co_firstlineno if function is not None else 1)
    if key not in _lines:
        _lines[key] = _search(*key)
    return _lines[key]
