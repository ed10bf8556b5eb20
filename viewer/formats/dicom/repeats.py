"""Skipping the stretches of a header that are the same as in the files before it.

Of the few hundred elements in a slice's header, about ten differ from the next slice's. Equal bytes
parse equally, so one comparison can stand for a whole run of elements and change no result.
"""

from __future__ import annotations

import itertools

from viewer.formats.dicom.elements import Values

Run = tuple[bytes, Values]
KEY_BYTES = 8
# How many more elements than expected may need parsing before the runs count as out of date.
_SLACK = 8


class Repeats:
    def __init__(self) -> None:
        self.runs: dict[bytes, Run] = {}
        """By their first bytes. While it is empty, the next header is parsed in full and learnt from."""
        self._last: set[bytes] = set()
        self._expected = 0

    def update(self, parsed: list[Run]) -> None:
        """Takes the elements of a header that no run covered."""
        if self.runs:
            if len(parsed) > self._expected + _SLACK:
                self.runs = {}
            return
        last, self._last = self._last, {data for data, _ in parsed}
        self._expected = len(self._last - last)
        if 3 * self._expected > len(parsed):
            return
        for repeated, group in itertools.groupby(parsed, lambda element: element[0] in last):
            if repeated:
                elements = list(group)
                data = b"".join(data for data, _ in elements)
                kept = {name: value for _, values in elements for name, value in values.items()}
                self.runs[data[:KEY_BYTES]] = data, kept
