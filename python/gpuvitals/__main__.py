"""`python -m gpuvitals` turns into the program, first undoing what a job would inherit."""

import os
import signal
import sys
from pathlib import Path

from ._files import PREFIX


def _restore_locale() -> None:
    """In the C locale Python sets LC_CTYPE. The kernel still has the original variables."""
    given = Path("/proc/self/environ").read_bytes().split(b"\0")
    os.environb.pop(b"LC_CTYPE", None)
    for name, _, value in (entry.partition(b"=") for entry in given):
        if name == b"LC_CTYPE":
            os.environb[name] = value


def _main() -> None:
    # Python has ignored these, without noting whether they were ignored before.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = PREFIX / "bin" / "gpuvitals"
    try:
        _restore_locale()
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as problem:
        print(f"gpuvitals: cannot run {program}: {problem.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    _main()
