"""Listens to a framework once the job has imported it, and never lets a fault reach the job."""

from __future__ import annotations

import sys

from . import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

    Listener = Callable[..., Any]

_ABSENT = object()


def hide_frame(problem: BaseException) -> None:
    """Takes the caller out of the traceback that the job will print."""
    if problem.__traceback__ is not None:
        problem.__traceback__ = problem.__traceback__.tb_next


class Part:
    """One thing that the hook follows. Its first fault switches it off."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.on = True
        self._undo: list[Callable[[], object]] = []
        parts.append(self)

    def fail(self, problem: Exception) -> None:
        # The error's own text may hold a value of the job's.
        if self.on and not isinstance(problem, RecursionError):
            self.remove()
            kind = type(problem).__name__
            native.unseen(f"the Python hook could not follow {self.subject} ({kind}).")

    def remove(self) -> None:
        self.on = False
        while self._undo:
            try:
                self._undo.pop()()
            except Exception:
                continue  # the job has removed it already

    def on_removal(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def call(self, listener: Listener, *arguments: Any) -> Any:
        if self.on:
            try:
                return listener(*arguments)
            except Exception as problem:
                self.fail(problem)
        return None

    def replace(self, owner: Any, name: str, new: Any) -> None:
        old = vars(owner).get(name, _ABSENT)

        def undo() -> None:
            # If someone has wrapped ours in turn, it stays, and does nothing.
            if vars(owner).get(name) is new:
                delattr(owner, name) if old is _ABSENT else setattr(owner, name, old)

        setattr(owner, name, new)
        self.on_removal(undo)

    def wrap(
        self,
        owner: Any,
        name: str,
        before: Listener,
        after: Listener | None = None,
        is_traced: Callable[[], bool] = bool,  # never, and with no Python call
    ) -> None:
        """Calls `before(*arguments)`, and unless that gives None, `after(that, result)` as well.

        The result is None if the function raised. A compiler that traces it sees no listener.
        """
        import functools  # every framework has imported it

        original = getattr(owner, name)
        part = self

        @functools.wraps(original)
        def listening(*args: Any, **kwargs: Any) -> Any:
            token = result = None
            if not is_traced():
                token = part.call(before, *args)
            try:
                result = original(*args, **kwargs)
                return result
            except BaseException as problem:
                hide_frame(problem)
                raise
            finally:
                if token is not None and after is not None:
                    part.call(after, token, result)

        self.replace(owner, name, listening)


parts: list[Part] = []


class Imports:
    """A finder that finds nothing of its own, and learns when some modules have been imported."""

    def __init__(self, wanted: list[tuple[str, str, Callable[[Part, Any], None]]]) -> None:
        """Each row has a module, what is followed there, and the function that sets that up."""
        self._waiting: dict[str, list[tuple[str, Callable[[Part, Any], None]]]] = {}
        for name, subject, set_up in wanted:
            self._waiting.setdefault(name, []).append((subject, set_up))
        self._part = Part("imports")
        sys.meta_path.insert(0, self)
        self._part.on_removal(lambda: sys.meta_path.remove(self))
        for name in list(self._waiting):
            self._imported(name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._waiting:
            return None
        spec: ModuleSpec | None = self._part.call(self._find, name, path, target)
        return spec

    def _find(self, name: str, path: Any, target: Any) -> ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                self._await_loading(spec)
                return spec
        return None

    # A loader of ours would stand in the traceback of every failed import, and stay on the module.
    def _await_loading(self, spec: ModuleSpec) -> None:
        plain = type(spec)

        def set_attribute(own: ModuleSpec, name: str, value: object) -> None:
            object.__setattr__(own, name, value)
            if name == "_initializing" and not value:
                own.__class__ = plain
                self._part.call(self._imported, own.name)

        spec.__class__ = type(plain.__name__, (plain,), {"__setattr__": set_attribute})

    def _imported(self, name: str) -> None:
        module = sys.modules.get(name)
        if module is not None:
            for subject, set_up in self._waiting.pop(name, ()):
                part = Part(subject)
                part.call(set_up, part, module)
