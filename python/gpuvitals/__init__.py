"""Tests that fail when a GPU goes idle or its memory goes missing, and say why and where.

with gpuvitals.recorder() as vitals:
    train(steps=50)
vitals.check("input_wait <= 10%", "host_memory_growth <= 1 KiB")
"""

from ._files import get_include

__all__ = ["Error", "Finding", "Location", "Recorder", "Result", "get_include", "recorder"]

# The program and every run of pytest import this file, so it imports nothing that takes time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._native import Error
    from ._recorder import Recorder, recorder
    from ._result import Finding, Location, Result
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'gpuvitals' has no attribute {name!r}")
        from . import _native, _recorder, _result

        return {**vars(_native), **vars(_result), **vars(_recorder)}[name]

    def __dir__():
        return [*globals(), *__all__]
