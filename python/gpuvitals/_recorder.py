"""Records this process, and holds it to limits. libgpuvitals.so does the measuring and judging."""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, cast

from ._native import Error, decoded, encoded, hook, library
from ._result import Result, read_result

_open: set[int] = set()
_stored_under: Counter[str] = Counter()
os.register_at_fork(after_in_child=_open.clear)


def _stop(handle: int) -> None:
    if handle not in _open:
        return
    _open.remove(handle)
    try:
        if _open:
            hook().flush()
        else:
            hook().stop()
    finally:
        library().gpuvitals_stop_recorder(handle)


def _free(handle: int) -> None:
    try:
        _stop(handle)
    finally:
        library().gpuvitals_free_recorder(handle)


def _encoded_limit(limit: str) -> bytes:
    __tracebackhide__ = True
    if not isinstance(limit, str):
        raise TypeError(f"a limit is text such as 'input_wait <= 10%', not {type(limit).__name__}")
    try:
        library().gpuvitals_validate_limit(encoded(limit))
    except Error as problem:
        raise ValueError(str(problem)) from None
    return encoded(limit)


class Recorder:
    """What `recorder()` and the fixture `vitals` give. Any thread may use it."""

    __module__ = "gpuvitals"

    def __init__(self, name: str, out: str | None, source: str, cupti: bool) -> None:
        self._name, self._out, self._source = name, out, source
        self._has_stored = False
        self._handle: int = library().gpuvitals_open_recorder(cupti)
        _open.add(self._handle)
        # Also as Python exits, which is before CUDA shuts down.
        self._finalizer = weakref.finalize(self, _free, self._handle)
        hook().start()

    def step(self, samples: int = 0) -> AbstractContextManager[None]:
        """Marks one turn of the loop. `samples` is its batch size, which gives `throughput`."""
        if samples < 0:
            raise ValueError(f"a step cannot have {samples} samples")
        return cast("AbstractContextManager[None]", self._hook().step(samples))

    def epoch(self) -> AbstractContextManager[None]:
        """Marks an epoch. A loop without epochs needs none."""
        return cast("AbstractContextManager[None]", self._hook().epoch())

    def input_wait(self) -> AbstractContextManager[None]:
        """Marks waiting for a batch."""
        return cast("AbstractContextManager[None]", self._hook().input_wait())

    def judge(self, *limits: str) -> Result:
        """Waits for the device, and tries limits such as "step_time <= 5 ms" on the run so far.

        A limit on something unmeasured does not hold. One that makes no sense raises ValueError.
        """
        __tracebackhide__ = True
        with self._judged(limits) as verdict:
            return _result_of(verdict)

    def check(self, *limits: str) -> Result:
        """Judges, stores the result if there is a folder, and raises AssertionError if it fails."""
        __tracebackhide__ = True
        with self._judged(limits) as verdict:
            result = _result_of(verdict)
            summary = decoded(library().gpuvitals_result_summary(verdict))
            try:
                self._store(verdict)
            finally:
                if not result:
                    raise AssertionError(f"{summary}\n{result}".rstrip())
        return result

    def close(self) -> None:
        """Ends the recording, and gives CUPTI back. What was recorded can still be judged."""
        if self._finalizer.alive:
            _stop(self._handle)

    def __enter__(self) -> Recorder:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a recorder cannot be copied or sent to another process")

    def _hook(self) -> Any:
        if self._handle not in _open:
            raise Error("the recorder is closed, or was made before a fork")
        return hook()

    @contextmanager
    def _judged(self, limits: tuple[str, ...]) -> Iterator[int]:
        __tracebackhide__ = True
        texts = (ctypes.c_char_p * len(limits))(*map(_encoded_limit, limits))
        if not self._finalizer.alive:
            raise Error("the recorder was freed as Python began to exit")
        if self._handle in _open:
            hook().flush()
        verdict = library().gpuvitals_judge(self._handle, texts, len(texts))
        try:
            yield verdict
        finally:
            library().gpuvitals_free_result(verdict)

    def _store(self, verdict: int) -> None:
        if self._out is None:
            return
        self._has_stored = True
        # Each check is a series of its own, since two in one test may judge different work.
        _stored_under[self._name] += 1
        number = _stored_under[self._name]
        name = self._name if number == 1 else f"{self._name} ({number})"
        folders = os.fsencode(self._out), os.fsencode(self._source)
        try:
            library().gpuvitals_store_result(verdict, encoded(name), *folders)
        except Error as problem:
            raise Error(f"the result was not stored: {problem}") from None


def _result_of(verdict: int) -> Result:
    stored = decoded(library().gpuvitals_result_json(verdict))
    return read_result(stored, decoded(library().gpuvitals_result_text(verdict)))


def recorder(
    name: str | None = None, *, out: str | os.PathLike[str] | None = None, cupti: bool = True
) -> Recorder:
    """Starts recording this process, until `close()` or the end of its `with` block.

    Each `check()` stores its result under `name` in the folder `out`. By default they are the name
    of the running test or script, and $GPUVITALS_OUT. `cupti=False` leaves CUPTI to a profiler.
    """
    test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]
    script = os.path.basename(sys.argv[0]) if sys.argv else ""
    folder = out or os.environ.get("GPUVITALS_OUT")
    return Recorder(
        name or test or script or "python",
        os.path.abspath(folder) if folder else None,
        os.getcwd(),
        cupti,
    )


def begin_test(name: str, out: str | None, source: str, cupti: bool) -> Recorder:
    _stored_under.pop(name, None)  # a test that runs again repeats its series
    return Recorder(name, out, source, cupti)


def end_test(vitals: Recorder, *, skipped: bool, reason: str | None) -> None:
    """Stores a result for a test that made no check. `reason` says why it did not pass."""
    vitals.close()
    if vitals._out is None or vitals._has_stored:
        return
    with vitals._judged(()) as verdict:
        if reason is not None:
            library().gpuvitals_overrule_result(verdict, skipped, encoded(reason))
        vitals._store(verdict)
