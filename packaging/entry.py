"""Where the bundle starts."""

import multiprocessing
import os
import sys

if __name__ == "__main__":
    # A batch's worker is this same program.
    multiprocessing.freeze_support()
    # Without a console, Windows gives a program no streams at all.
    sys.stdout, sys.stderr = (each or open(os.devnull, "w") for each in (sys.stdout, sys.stderr))  # noqa: SIM115, PTH123

    from viewer.cli.main import main

    main()
