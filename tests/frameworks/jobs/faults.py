"""What the jobs here share. Their first argument names a fault, and `+HOW` applies our advice."""

import gc
import sys
import time

FAULT, _, CURED = sys.argv[1].partition("+")


def decode_slowly():
    time.sleep(0.001)  # as a read from a network's storage


def extra_work(times):
    return sum(k * k for k in range(times))


def large_index():
    index = [[(k,)] for k in range(800_000)] if FAULT == "gc_pause" else None
    if CURED:
        gc.collect()
        gc.freeze()
    return index
