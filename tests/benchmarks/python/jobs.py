"""Keeps training_job.py alive under a tool, so that several can take turns."""

import json
import os
import re
import select
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

SCRIPT = Path(__file__).with_name("training_job.py")
PATIENCE = 300  # seconds

# An installed hook has its bytecode, so this one may write its own.
ENVIRONMENT = {name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
ENVIRONMENT |= {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}


def own_mib(pid: int) -> float:
    """Without mapped files, which processes share."""
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def tree_mib(pid: int) -> float:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for each in lists for child in each.read_text().split()]
    return own_mib(pid) + sum(map(tree_mib, children))


def free_ports(count: int) -> list[str]:
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(each.getsockname()[1]) for each in held]


class Memory(NamedTuple):
    """In MiB."""

    job: float
    all_processes: float


class Job:
    def __init__(self, tool: str, launcher: int, connection: socket.socket, begin: float) -> None:
        self._tool, self._launcher, self._connection = tool, launcher, connection
        self._answers = connection.makefile("r")
        self.facts = self._answer()
        self.start_up = time.monotonic() - begin

    def ask(self, **request: object) -> dict[str, Any]:
        self._connection.sendall(json.dumps(request).encode() + b"\n")
        return self._answer()

    def memory(self) -> Memory:
        return Memory(own_mib(self.facts["pid"]), tree_mib(self._launcher))

    def _answer(self) -> dict[str, Any]:
        line = self._answers.readline()
        if not line:
            raise RuntimeError(f"the {self._tool} job ended early")
        return dict(json.loads(line))


@contextmanager
def started(tool: str, command: Sequence[str | Path], folder: Path) -> Iterator[Job]:
    """`command` runs SCRIPT, and is given the script's arguments at its end."""
    address, log = folder / f"{tool}.socket", folder / f"{tool}.log"

    def failure() -> RuntimeError:
        said = log.read_text(errors="replace").strip().rpartition("\n")[2]
        return RuntimeError(f"the {tool} job failed: {said}")

    with socket.create_server(str(address), family=socket.AF_UNIX) as server, log.open("w") as out:
        begin = time.monotonic()
        process = subprocess.Popen(
            [*command, address, tool], cwd=folder, env=ENVIRONMENT, stdout=out, stderr=out
        )
        try:
            while not select.select([server], [], [], 0.2)[0]:
                if process.poll() is not None or time.monotonic() > begin + PATIENCE:
                    raise failure()
            with server.accept()[0] as connection:
                connection.settimeout(PATIENCE)
                yield Job(tool, process.pid, connection, begin)
                connection.shutdown(socket.SHUT_WR)
            if process.wait(PATIENCE) != 0:
                raise failure()
        finally:
            process.terminate()
            process.wait()
