"""Finds the variables and attributes that have grown since the last look, within a time limit."""

from __future__ import annotations

import sys
from _thread import get_ident
from _weakref import ref
from time import monotonic_ns as now
from time import thread_time_ns

from . import frames, interpreter, native, sizes
from .loop import loop
from .source import line_that_adds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    # The name that is shown, the name in the source, its file, and the function that has it.
    Label = tuple[str, str, str, "CodeType | None"]

_TIME_LIMIT = 15_000_000
_MOST_ITEMS = 32
_script = "<string>"


def _file_of(names: dict[str, Any]) -> object:
    """That of a module. Python takes the script's away once its last line has run."""
    global _script
    if names.get("__name__") != "__main__":
        return names.get("__file__") or ""
    _script = names.get("__file__") or _script
    return _script


def _without_arrays(variables: dict[str, Any]) -> dict[str, Any]:
    """For a function that a step calls. Its arrays are gone when it returns."""
    return {name: value for name, value in variables.items() if not _is_array(value)}


def _is_array(value: object) -> bool:
    return type(value).__name__ in ("Tensor", "ndarray", "ArrayImpl", "EagerTensor")


class Census:
    """The length of each container that the user's code can name, and the size of each array."""

    def __init__(self) -> None:
        self._time = now()
        self._objects: list[ref[Any]] = []
        self._lengths: dict[tuple[object, ...], float] = {}

    def take(self, before: Census | None) -> None:
        walk = _Walk(self._lengths, before._lengths if before is not None else {})
        walk.run(before._objects if before is not None else [])
        self._objects = walk.objects
        if before is None:
            return
        ranked = sorted(walk.gains.items(), key=lambda each: -abs(each[1].host + each[1].device))
        for rank, (label, size) in enumerate(ranked[:64]):
            if rank < 8 or size.keeps_graph:
                name, _, path, code = label
                file = frames.users_file(path) if path else ""
                texts = (name, frames.name_of(code) if code is not None else "", file)
                native.gain(
                    *map(native.encoded, texts),
                    line_that_adds(label[1], path, code) if file else 0,
                    before._time,
                    self._time,
                    int(size.host),
                    int(size.device),
                    size.keeps_graph,
                )


class _Walk:
    """It holds the job's values only while it runs. The user's own come first."""

    def __init__(self, lengths: dict[Any, float], before: dict[Any, float]) -> None:
        self.gains: dict[Label, sizes.Size] = {}
        self.objects: list[ref[Any]] = []  # of the user's classes, for the next walk to begin with
        self._lengths, self._before = lengths, before
        self._seen: dict[int, object] = {}
        self._own: list[tuple[Label, object, object]] = []
        self._foreign: list[tuple[Label, object, object]] = []

    def run(self, known: list[ref[Any]]) -> None:
        for module in list(sys.modules.values()):
            if issubclass(type(module), type(sys)):
                self._add_globals(object.__getattribute__(module, "__dict__"))
        with interpreter.no_collections():
            threads = sys._current_frames()
            threads[get_ident()] = sys._getframe(1)  # this frame would hold itself
            for thread in list(threads):
                for depth, (code, variables) in enumerate(frames.variables(threads.pop(thread))):
                    if thread == loop.thread and loop.codes and code not in loop.codes:
                        variables = _without_arrays(variables)
                    self._add_variables((thread, depth, code), code, variables)
        self._own += [(("self", "self", "", None), None, each()) for each in known]
        # Merely to list a framework's thousands of modules could use up the time.
        deadline = thread_time_ns() + _TIME_LIMIT
        for queue in (self._own, self._foreign, self._own):
            done = 0
            while done < len(queue) and thread_time_ns() < deadline:
                try:
                    self._visit(*queue[done])
                except (AttributeError, KeyError, RuntimeError, TypeError, ValueError):
                    pass  # a proxy that is not what it seems, or a value that changed meanwhile
                done += 1
                if queue is self._foreign and self._own:
                    queue[done:done], self._own[:] = self._own[:], []
            queue.clear()

    def _add_globals(self, names: dict[str, Any]) -> None:
        path = _file_of(names)
        if type(path) is str and path.endswith((".py", ">")) and frames.users_file(path):
            for name, value in list(names.items()):
                if not name.startswith("__"):
                    self._own.append(((name, name, path, None), id(names), value))

    def _add_variables(self, call: object, code: CodeType, variables: dict[str, Any]) -> None:
        """A function may be running several times at once, each `call` with its own variables."""
        path = code.co_filename
        if frames.users_file(path):
            for name, value in variables.items():
                self._own.append(((name, name, path, code), call, value))
        else:
            # A trainer may be all that has the user's model and callbacks. Another value of the
            # same name is rather a later call's than one that grew.
            for name, value in variables.items():
                self._foreign.append(((name, name, "", code), (call, id(value)), value))

    def _change(self, key: tuple[object, ...], length: float) -> float:
        self._lengths[key] = length
        return length - self._before.get(key, length)

    def _visit(self, label: Label, owner: object, value: Any) -> None:
        if value is None or id(value) in self._seen or type(value) in (int, float, bool):
            return
        self._seen[id(value)] = value
        whole = sizes.Size()
        base = sizes.container_of(value)
        if base is not None:
            self._visit_container(label, owner, value, base)
        elif whole.add_array(value):
            self._visit_array(label, owner, value, whole)
        elif not issubclass(type(value), type(sys)):
            self._visit_object(label, value)

    def _visit_container(self, label: Label, owner: object, value: Any, base: Any) -> None:
        length = base.__len__(value)
        added = self._change((owner, label[1]), length)
        items = sizes.latest_items(value, base, _MOST_ITEMS)
        if added != 0:
            size = self.gains.setdefault(label, sizes.Size())
            latest = items[: int(min(abs(added), 8))]
            for item in latest:
                size.add(item, added / len(latest))
        elif length <= _MOST_ITEMS:
            # A key may be the job's data, so what lies inside goes by the container's name.
            queue = self._own if label[2] else self._foreign
            queue += [(label, (id(value), index), item) for index, item in enumerate(items)]

    def _visit_array(self, label: Label, owner: object, value: Any, whole: sizes.Size) -> None:
        """It grows by concatenation, or as a sum that drags every step's graph along."""
        host = self._change((owner, label[1], "host"), whole.host)
        device = self._change((owner, label[1], "device"), whole.device)
        nodes = sizes.graph_nodes(value) if whole.keeps_graph else 0
        longer = self._change((owner, label[1], "graph"), nodes) > 0 or nodes >= 5000
        if host or device or longer:
            size = self.gains.setdefault(label, sizes.Size())
            size.host += host
            size.device += device
            size.keeps_graph |= longer

    def _visit_object(self, label: Label, value: Any) -> None:
        kind = type(value)
        if kind.__name__ == "_lru_cache_wrapper":
            return self._visit_cache(label, value)
        if kind is type(line_that_adds):
            return self._visit_function(value)
        is_class = issubclass(kind, type)
        owner = value if is_class else kind
        module = sys.modules.get(str(type.__getattribute__(owner, "__module__")))
        path = _file_of(sizes.attributes_of(module))
        path = path if type(path) is str and path and frames.users_file(path) else ""
        if is_class and not path:
            return
        if path and kind.__weakrefoffset__ and len(self.objects) < 256:
            self.objects.append(ref(value))
        held = dict(vars(value)) if is_class else sizes.attributes_of(value)
        # A library's object that the user has named, such as a queue, goes by that name.
        by_own_name = not path and label[2] and "." not in label[0]
        prefix = label[0] if by_own_name else type.__getattribute__(owner, "__name__")
        for name, item in held.items():
            if type(name) is str and not name.startswith("__") and item is not None:
                inner = (f"{prefix}.{name}", name, label[2] if by_own_name else path, None)
                (self._own if inner[2] else self._foreign).append((inner, id(value), item))

    def _visit_function(self, function: Any) -> None:
        code = function.__code__
        if not frames.users_file(code.co_filename):
            return
        defaults = function.__defaults__ or ()
        held = dict(zip(reversed(code.co_varnames[: code.co_argcount]), reversed(defaults)))
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            try:
                held[name] = cell.cell_contents
            except ValueError:
                continue  # it has no value yet
        for name, item in held.items():
            self._own.append(((name, name, code.co_filename, code), id(function), item))

    def _visit_cache(self, label: Label, function: Any) -> None:
        import gc

        for held in gc.get_referents(function):
            if type(held) is dict and held is not vars(function):
                self._own.append((label, id(function), held))
