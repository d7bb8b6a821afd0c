"""Ten processes of 32 threads, until standard input ends. The first prints its PID."""

import os
import sys
import threading

parent = all(os.fork() for _ in range(9))
for _ in range(31):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
if parent:
    print(os.getpid(), flush=True)
sys.stdin.read()
