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


def _lines_of_namesakes(lines: list[str], name: str) -> set[int]:
    """The lines of the functions that have a local variable of that name."""
    bodies: list[list[int]] = []
    indent = None
    for index, line in enumerate(lines):
        text = line.lstrip()
        depth = len(line) - len(text)
        if indent is not None and (depth > indent or text[:1] in ("", "#", ")")):
            bodies[-1].append(index)
        elif text.startswith(("def ", "async def ")):
            indent = depth
            bodies.append([])
        else:
            indent = None
    found: set[int] = set()
    for body in bodies:
        uses = [lines[index].strip() for index in body if name in lines[index]]
        is_bound = any(use.startswith((f"{name} =", f"{name},", f"{name}:")) for use in uses)
        if is_bound and not any(use.startswith("global ") for use in uses):
            found.update(index + 1 for index in body if f".{name}" not in lines[index])
    return found


def _search(name: str, path: str, first: int) -> int:
    """`first` is the line of the function whose variable it is, or else 0."""
    try:
        with open(path, errors="replace") as source:
            lines = source.read(1 << 20).split("\n")
    except OSError:
        return 0
    others = set() if first else _lines_of_namesakes(lines, name)
    ranked = [
        (number in others, not _adds(rest, name), number)
        for number, line in enumerate(lines, 1)
        if number >= first and name in line and (rest := _after_name(line, name)) is not None
    ]
    return min(ranked, default=(0,))[-1]


def line_that_adds(name: str, path: str, function: CodeType | None) -> int:
    """Or else the first line that names it, or 0."""
    key = (name, path, function.co_firstlineno if function is not None else 0)
    if key not in _lines:
        _lines[key] = _search(*key)
    return _lines[key]
