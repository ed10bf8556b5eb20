"""What the benchmarks share: timing, and tables in Markdown."""

import os
import platform
import time


def best_of(call, repeats=5):
    """The shortest time in seconds, and the last answer."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - started)
    return min(times), answer


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.3 else f"{seconds * 1000:.{1 if seconds < 0.1 else 0}f} ms"


def table(*columns):
    print(f"\n{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
