"""Starts the hook in a job of `gpuvitals watch`, and then gives way to the job's own module.

Any Python may import this file, so it has only syntax that all of them read.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
if sys.version_info[:2] > (3, 8):  # noqa: UP036
    try:
        import _gpuvitals_hook

        _gpuvitals_hook.start_for_watch()
    except Exception:
        pass  # `watch` says that the hook was not loaded
sys.path[:] = [entry for entry in sys.path if entry != _here]

# If there is none, `site` expects the very error that this raises.
_this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
