"""ITK-SNAP's label descriptions: a line a label, with its value, colour, opacity, visibility and name."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from algorithms.atomic import write_bytes
from algorithms.errors import FileError, InputError
from viewer.formats.masks.layer import MAX_SEGMENTS, Label, colour_of, rgb_of

MAX_BYTES = 2**23
_SEPARATOR = r"(?:\s*[,;]\s*|\s+)"
_WHOLE = r'"?(\d{1,10})(?:\.0+|,0+(?=[\s;"]))?"?'
# The opacity and the two flags that follow it mean nothing here.
_OPACITY, _FLAG = r'"?(?:\d+(?:[.,]\d*)?|[.,]\d+)"?', r'"?[01](?:[.,]0+)?"?'
_LINE = re.compile(_SEPARATOR.join([*[_WHOLE] * 4, _OPACITY, _FLAG, _FLAG]) + f"(?:{_SEPARATOR}(.*))?")
_QUOTED = re.compile(r'["“„](.*)["”“][\s,;]*(?:#.*)?')
_HEADING = '# ITK-SNAP label descriptions\n# IDX R G B A VIS MSH LABEL\n0 0 0 0 0 0 0 "Clear Label"\n'


def read_labels(path: str | Path) -> list[Label]:
    """In the file's order, without the label 0, which is the background."""
    path = Path(path)
    labels: dict[int, Label] = {}
    for number, line in enumerate(_text(path).split("\n"), 1):
        line = line.strip().lstrip("\ufeff")
        # Titles and headings may come first. Later, a line that is no label is a mistake.
        is_title = not labels and not re.match(rf'"?-?\d+"?{_SEPARATOR}"?-?\d', line)
        if line.startswith(("#", '"#')) or not line.strip(",; \t") or is_title:
            continue
        try:
            label = _label(line)
            if labels.setdefault(label.value, label) != label:
                raise InputError(f"the value {label.value} was given to another label already")
            if len(labels) > MAX_SEGMENTS + 1:
                raise InputError(f"there are more than the limit of {MAX_SEGMENTS:,} labels")
        except InputError as error:
            raise FileError(path, f"line {number}: {error}.") from None
    if not labels:
        raise FileError(path, "It is not an ITK-SNAP label file: no line describes a label.")
    return [label for label in labels.values() if label.value]


def write_labels_file(path: str | Path, labels: Iterable[Label]) -> None:
    labels = list(labels)
    values = {label.value for label in labels}
    if len(values) < len(labels) or min(values, default=1) < 1:
        raise FileError(path, "Each label needs a value of its own, from 1.")
    write_bytes(Path(path), labels_text(labels))


def labels_text(labels: Iterable[Label]) -> bytes:
    lines = [_HEADING]
    for label in labels:
        name = " ".join(label.name.splitlines())
        lines.append('{} {} {} {} 1 1 1 "{}"\n'.format(label.value, *rgb_of(label), name))
    return "".join(lines).encode(errors="replace")


def _text(path: Path) -> str:
    try:
        if not path.is_file():
            raise FileError(path, "There is no such file.")
        if path.stat().st_size > MAX_BYTES:
            raise FileError(path, f"A label file may be at most {MAX_BYTES >> 20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise FileError(path, "The text is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise FileError(path, f"{error.strerror}.") from error


def _label(line: str) -> Label:
    if not (match := _LINE.fullmatch(line)):
        raise InputError('a label is seven numbers and a name, such as 1 255 0 0 1 1 1 "Liver"')
    value, *rgb = map(int, match.group(1, 2, 3, 4))
    if max(rgb) > 255:
        raise InputError(f"the colour holds {max(rgb)}, and its parts go from 0 to 255")
    name = match[5] or ""
    if quoted := _QUOTED.fullmatch(name):
        # A spreadsheet quotes the name once more, and doubles the marks that it had.
        name = re.sub(r'^""(.*)""$', r"\1", quoted[1])
    elif name.startswith('"'):
        raise InputError("the name has no closing quotation mark")
    else:
        name = name.rstrip(",; \t")
    return Label(name, value, colour_of(rgb))
