"""The fixture `vitals`, and `--vitals-out`. Nothing more is imported until a test asks for it."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ._recorder import Recorder

_WITHOUT_CUPTI = "vitals_without_cupti"


@dataclass
class _Ending:
    skipped: bool = False
    reason: str | None = None


_endings: dict[pytest.Item, _Ending] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("gpuvitals").addoption(
        "--vitals-out",
        metavar="DIR",
        help="store the results of tests that use the fixture `vitals` in DIR, for `gpuvitals "
        "compare` and `gpuvitals report` (default: $GPUVITALS_OUT)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"{_WITHOUT_CUPTI}: the fixture `vitals` leaves CUPTI to the test's profiler"
    )
    given = config.option.vitals_out
    folder = given or os.environ.get("GPUVITALS_OUT")
    # Tests may change their directory and their environment.
    folder = config.option.vitals_out = os.path.abspath(folder) if folder else None
    if folder is None:
        return
    if given:
        _prepare(folder)
    # For gpuvitals.recorder(), and for the programs that tests start.
    environment = pytest.MonkeyPatch()
    environment.setenv("GPUVITALS_OUT", folder)
    config.add_cleanup(environment.undo)


def _prepare(folder: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as problem:
        raise pytest.UsageError(f"--vitals-out: cannot make {folder}: {problem.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise pytest.UsageError(f"--vitals-out: cannot write to {folder}")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)  # type: ignore[untyped-decorator,unused-ignore]
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    report = (yield).get_result()
    ending = _endings.get(item)
    if ending is None or report.passed:
        return
    ending.skipped = report.skipped
    # Only the exception's type, because its text may hold the test's data.
    raised = f" with {call.excinfo.typename}" if call.excinfo else ""
    if not report.skipped:
        ending.reason = f"the test failed{raised}"
    elif hasattr(report, "wasxfail"):
        ending.reason = "the test failed, as was expected"
    else:
        ending.reason = "the test skipped itself"


def _name_of(test: pytest.Item, file: Path) -> str:
    """Not pytest's own id, which changes with the paths on its command line, and with xdist."""
    repository = next((up for up in file.parents if (up / ".git").exists()), None)
    path = os.path.relpath(file, repository or test.config.invocation_params.dir)
    classes = [node.name for node in test.listchain() if isinstance(node, pytest.Class)]
    return "::".join([path, *classes, test.name])


@pytest.fixture
def vitals(request: pytest.FixtureRequest) -> Iterator[Recorder]:
    """Records the test. `vitals.check("input_wait <= 10%")` fails it, and says why and where."""
    from ._recorder import begin_test, end_test

    test = request.node
    file = Path(getattr(test, "path", None) or test.fspath)
    cupti = test.get_closest_marker(_WITHOUT_CUPTI) is None
    recorder = begin_test(
        _name_of(test, file), test.config.option.vitals_out, str(file.parent), cupti
    )
    ending = _endings[test] = _Ending()
    yield recorder
    del _endings[test]
    end_test(recorder, skipped=ending.skipped, reason=ending.reason)
