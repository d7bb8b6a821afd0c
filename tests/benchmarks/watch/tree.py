"""Ten processes of 32 threads, until standard input ends. The first prints its PID.

With the argument `awake`, each process runs between any two samples.
"""

import os
import select
import sys
import threading

parent = all(os.fork() for _ in range(9))
for _ in range(31):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
if parent:
    print(os.getpid(), flush=True)
while not select.select([sys.stdin], [], [], 0.05 if "awake" in sys.argv else None)[0]:
    pass
