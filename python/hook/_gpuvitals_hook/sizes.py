"""How much memory a value keeps alive. No code of the job's runs for it."""

from __future__ import annotations

import sys
from _collections import deque

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONTAINERS = (list, dict, set, tuple, deque)
_PLAIN = (bytes, bytearray, str, int, float)
_MOST_VALUES = 256
_MOST_NODES = 5000


def attributes_of(value: object) -> dict[str, Any]:
    """Without asking a class's own `__getattr__`, or a property that stands for `__dict__`."""
    found: dict[str, Any] = {}
    for owner in type(value).__mro__:
        for name in ("__dict__", *_slots_of(owner)):
            slot = vars(owner).get(name)
            if type(slot).__name__ in ("getset_descriptor", "member_descriptor"):
                try:
                    held = slot.__get__(value)  # type: ignore[union-attr]
                except AttributeError:
                    continue
                found.update(held if name == "__dict__" else {name: held})
    return found


def _slots_of(owner: type) -> tuple[str, ...]:
    slots = vars(owner).get("__slots__", ())
    return tuple(slots) if type(slots) in (tuple, list) else ()


def container_of(value: object) -> Any:
    """The built-in class whose own methods read this container, or None."""
    kind = type(value)
    for base in CONTAINERS:
        if issubclass(kind, base):
            return base
    return None


def latest_items(value: Any, base: Any, count: int) -> list[Any]:
    if base is set:
        items = set.__iter__(value)
    else:
        items = reversed(dict.values(value)) if base is dict else reversed_items(value, base)
    try:
        return [item for _, item in zip(range(count), items)]
    except RuntimeError:
        return []  # the job changed it meanwhile


def reversed_items(value: Any, base: Any) -> Any:
    return (
        reversed(tuple.__getitem__(value, slice(-64, None)))
        if base is tuple
        else base.__reversed__(value)
    )


def is_tensor(value: object) -> bool:
    return type(value).__name__ == "Tensor" and type(value).__module__ == "torch"


def graph_nodes(tensor: Any) -> int:
    seen: set[object] = set()
    waiting = [tensor.grad_fn]
    while waiting and len(seen) < _MOST_NODES:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return len(seen)


class Size:
    def __init__(self) -> None:
        self.host = self.device = 0.0
        self.keeps_graph = False
        self._seen: set[int] = set()

    def add_array(self, value: Any, times: float = 1) -> bool:
        """False if it is no array. A view keeps all of what it looks at, which counts once."""
        kind = type(value)
        if is_tensor(value):
            self.keeps_graph |= value.grad_fn is not None
            try:
                storage = value.untyped_storage()
                key, size, on_device = storage.data_ptr(), storage.nbytes(), value.is_cuda
            except (RuntimeError, NotImplementedError):
                return True  # a sparse tensor, or one that only stands for another
        elif kind.__name__ == "ndarray" and kind.__module__ == "numpy":
            whole = value.base if type(value.base) is kind else value
            key, size, on_device = id(whole), whole.nbytes, False
        elif kind.__name__ == "ArrayImpl":
            if value.is_deleted():
                return True
            on_device = any(device.platform != "cpu" for device in value.devices())
            key, size = id(value), value.nbytes
        elif kind.__name__ == "EagerTensor":
            key, on_device = id(value), "GPU" in value.device
            size = value.shape.num_elements() * value.dtype.size
        elif kind in _PLAIN:
            key, size, on_device = id(value), sys.getsizeof(value), False
        else:
            return False
        if key not in self._seen:
            self._seen.add(key)
            self.device += size * times if on_device else 0
            self.host += 0 if on_device else size * times
        return True

    def add(self, value: Any, times: float, depth: int = 0) -> None:
        """Of a long container, a few items stand for the rest."""
        if self.add_array(value, times) or id(value) in self._seen:
            return
        if depth > 5 or len(self._seen) > _MOST_VALUES or is_code(value):
            return
        self._seen.add(id(value))
        base = container_of(value)
        if base is None:
            self.host += object.__sizeof__(value) * times
            items = list(attributes_of(value).values())[:64]
        else:
            self.host += base.__sizeof__(value) * times
            items = latest_items(value, base, 16)
            times *= base.__len__(value) / max(len(items), 1)
        for item in items:
            self.add(item, times, depth + 1)


def is_code(value: object) -> bool:
    return issubclass(type(value), (type, type(sys), type(is_code), type(len)))
