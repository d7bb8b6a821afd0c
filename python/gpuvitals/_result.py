"""What a recording was judged to be. The fields have the names of a stored result's keys."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Location:
    """A kernel, call, function or variable that is to blame."""

    kind: str
    name: str
    file: str | None
    line: int | None
    share: float


@dataclass(frozen=True)
class Finding:
    """Why a run went wrong."""

    cause: str
    certainty: str
    evidence: str
    fix: str
    where: list[Location]


@dataclass(frozen=True)
class Result:
    """It is true if every limit held, and prints as a failing check does."""

    status: str
    metrics: dict[str, float | None]
    """In seconds, bytes and percent. None is unmeasured."""
    findings: list[Finding]
    _text: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.status == "passed"

    def __str__(self) -> str:
        return self._text


def _fields_of(kind: type[Location | Finding], stored: dict[str, Any]) -> dict[str, Any]:
    return {member.name: stored[member.name] for member in fields(kind)}


def _finding(stored: dict[str, Any]) -> Finding:
    where = [Location(**_fields_of(Location, place)) for place in stored["where"]]
    return Finding(**{**_fields_of(Finding, stored), "where": where})


def read_result(stored: str, text: str) -> Result:
    run = json.loads(stored)
    metrics = {name: metric["value"] for name, metric in run["metrics"].items()}
    return Result(run["status"], metrics, [_finding(found) for found in run["findings"]], text)
