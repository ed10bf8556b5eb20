"""What both sides of the window benchmark measure with. It imports nothing of either."""

import json
import os
import sys
import time
from pathlib import Path

FRAMES = 60


def since_launch():
    return time.time() - float(os.environ["STARTED"])


def peak_megabytes():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def time_frames(act, painted, pump):
    """`act(n)` gives the input. `painted()` counts finished paints, and `pump()` runs the event loop."""
    times = []
    for number in range(FRAMES + 5):
        before, started = painted(), time.perf_counter()
        act(number)
        while painted() == before:
            pump()
            assert time.perf_counter() - started < 10, "nothing was painted"
        times.append(time.perf_counter() - started)
        # What was put off runs between frames, as it would between two movements of a hand.
        time.sleep(0.005)
        pump()
    return times[5:]


def zigzag(number):
    """Forward for a while, then back."""
    return 1 if number // 16 % 4 in (0, 3) else -1


def report(found):
    print(json.dumps(found))
    sys.stdout.flush()
    os._exit(0)
