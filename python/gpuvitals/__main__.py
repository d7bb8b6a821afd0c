"""`python -m gpuvitals` turns into the program, first undoing what a job would inherit."""

import os
import signal
import sys
from pathlib import Path

from ._files import PREFIX


def _original_environment() -> dict[bytes, bytes]:
    """Python changes its own: in the C locale it sets LC_CTYPE."""
    entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    parts = (entry.partition(b"=") for entry in entries)
    return {name: value for name, _, value in parts if name}


def _main() -> None:
    # Python has ignored these, without noting whether they were ignored before.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(PREFIX / "bin" / "gpuvitals")
    try:
        os.execve(program, [program, *sys.argv[1:]], _original_environment())
    except OSError as problem:
        print(f"gpuvitals: cannot run {program}: {problem.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    _main()
