"""CSV files as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from algorithms.atomic import replacing
from algorithms.errors import FileError, InputError

MAX_BYTES = 512 << 20
SEPARATORS = ",;\t|"
TITLE_LINES = 30


@dataclass(frozen=True)
class Row:
    source: Path
    line: int
    cells: dict[str, str]

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        """None for an empty cell. A comma is a decimal mark: no column here reaches a thousand by groups."""
        if not (text := self.text(column)):
            return None
        plain = text.replace("−", "-").replace(",", ".")
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", plain, re.IGNORECASE):
            raise self.error(f"{column} is '{text}', which is not a number")
        return float(plain)

    def error(self, cause: str) -> InputError:
        return FileError(f"{self.source}, line {self.line}", f"{cause}.")


def read_table(path: Path, key: str) -> list[Row]:
    """The rows below the header, which is the first line that names the column `key`."""
    if path.stat().st_size > MAX_BYTES:
        raise FileError(path, f"a table may be at most {MAX_BYTES >> 20} MB.")
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        start, separator, columns = _find_header(path, lines, key)
        reader = csv.reader(lines[start + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
        records = [(start + 1 + reader.line_num, [cell.strip() for cell in record]) for record in reader]
    except UnicodeDecodeError:
        raise FileError(path, "the text is not UTF-8. Save it as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise FileError(path, f"this is not a valid CSV file ({error}).") from None

    rows = []
    for line, cells in records:
        row = Row(path, line, dict(zip(columns, cells, strict=False)))
        if any(cells[len(columns) :]):
            raise row.error("there are more cells than the header has columns")
        if any(cells) and _as_column(row.text(key)) != key:
            rows.append(row)
    return rows


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _find_header(path: Path, lines: list[str], key: str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:TITLE_LINES]):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            columns = [_as_column(cell) for cell in cells]
            if key in columns:
                if twice := [name for name in columns if name and columns.count(name) > 1]:
                    raise FileError(path, f"the column '{twice[0]}' appears twice.")
                return number, separator, columns
    raise FileError(path, f"no header line has a column '{key}'.")


def _as_column(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().lower())
