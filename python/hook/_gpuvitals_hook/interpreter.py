"""Two settings of Python's that the sampler changes for a moment, and gives back."""

from __future__ import annotations

import gc
import sys

_SHORT_INTERVAL = 5e-5  # seconds
_interval = 0.0  # the job's own values, while ours are in their place
_threshold = 0


def shorten_switch_interval() -> None:
    """A thread keeps Python's lock for 5 ms unless it calls something that lets it go.

    Our samples would all fall into such calls, and never into the Python between them.
    """
    global _interval
    if (own := sys.getswitchinterval()) > 2 * _SHORT_INTERVAL:
        _interval = own
        sys.setswitchinterval(_SHORT_INTERVAL)


def restore_switch_interval() -> None:
    global _interval
    if _interval and abs(sys.getswitchinterval() - _SHORT_INTERVAL) < 1.5e-6:
        sys.setswitchinterval(_interval + 5e-7)  # Python rounds it down to microseconds
    _interval = 0.0


class no_collections:
    """Needed around all reading of another thread's frames, by one thread at a time.

    Python 3.11 may collect garbage while it makes a frame's object. A callback or a finalizer can
    then let that thread run on, and the process crashes on a frame that is gone.
    """

    def __enter__(self) -> None:
        global _threshold
        if sys.version_info[:2] == (3, 11):
            _threshold = gc.get_threshold()[0]
            gc.set_threshold(0)

    def __exit__(self, *_: object) -> None:
        restore_threshold()


def restore_threshold() -> None:
    global _threshold
    if _threshold and gc.get_threshold()[0] == 0:
        gc.set_threshold(_threshold)
    _threshold = 0
