"""Arrays in, arrays out: no Qt, no DICOM, no printing."""

import os

# By default, PyTorch's threads spin while they wait for each other. With other programs on the same cores,
# that makes an analysis ten times as slow. These are read when it loads.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
os.environ.setdefault("KMP_BLOCKTIME", "1")
