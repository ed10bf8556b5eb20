"""What the raw values of a header mean. Files of a series repeat them, so each set is worked out once."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

from algorithms.errors import InputError
from viewer.formats import limits
from viewer.formats.dicom.elements import PIXEL_TAGS, Values
from viewer.formats.dicom.header import BIG_ENDIAN, Header, clean

_FALLBACK = ("StudyDate", "SeriesDescription")
_IDENTITY = (
    *("SpecificCharacterSet", "PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate"),
    *("SeriesInstanceUID", "SeriesNumber", "Modality", *_FALLBACK),
)
_ENCODING = (
    *("TransferSyntaxUID", "Rows", "Columns", "SamplesPerPixel", "PhotometricInterpretation"),
    *(
        "PlanarConfiguration",
        "BitsAllocated",
        "BitsStored",
        "HighBit",
        "PixelRepresentation",
        "NumberOfFrames",
    ),
)
_PLACEHOLDER_ID = re.compile(r"[0\W_]*|anon\w*?(ous|i[sz]ed)?|none|null|unknown|removed|n/?a|no ?id", re.I)


@lru_cache(maxsize=4096)
def numbers(raw: bytes | None) -> tuple[float, ...]:
    """The values of a DS or IS element. None at all if any is not a number."""
    try:
        parsed = tuple(map(float, raw.rstrip(b"\0").replace(b",", b".").split(b"\\"))) if raw else ()
    except ValueError:
        return ()
    return parsed if math.isfinite(sum(parsed)) else ()


def number(values: Values, keyword: str, default: float = 0.0) -> float:
    parsed = numbers(values.get(keyword))
    return parsed[0] if parsed else default


def code(values: Values, keyword: str) -> str:
    """A value that the standard limits to ASCII."""
    return clean(values.get(keyword, b"")).decode("latin-1")


def codes(values: Values, keyword: str) -> tuple[str, ...]:
    return tuple(part.strip() for part in code(values, keyword).upper().split("\\")) * (keyword in values)


def text(values: Values, keyword: str) -> str:
    raw = clean(values.get(keyword, b""))
    if raw.isascii() and b"\x1b" not in raw:
        return raw.decode()
    names = list(codes(values, "SpecificCharacterSet"))
    if not names:
        # Undeclared text is UTF-8 if it can be: Latin-1 accents almost never happen to be valid UTF-8.
        names = ["ISO_IR 100" if "\ufffd" in raw.decode(errors="replace") else "ISO_IR 192"]
    from pydicom import charset, valuerep

    delimiters = valuerep.PN_DELIMS | {ord("=")} if keyword == "PatientName" else valuerep.TEXT_VR_DELIMS
    return charset.decode_bytes(raw, charset.convert_encodings(names), delimiters)


def integer(values: Values, keyword: str, default: int = 0, *, signed: bool = False) -> int:
    """The first value of a US or SS element."""
    raw = values.get(keyword)
    if not raw:
        return default
    is_big = clean(values.get("TransferSyntaxUID", b"")) == BIG_ENDIAN
    return int.from_bytes(raw[:2], "big" if is_big else "little", signed=signed)


def day(values: Values, keyword: str) -> date | None:
    try:
        return date.fromisoformat(code(values, keyword).replace(".", ""))
    except ValueError:
        return None


@dataclass(frozen=True)
class Identity:
    """Files are of one series only if all of this agrees, since UIDs are often blank or reused."""

    name: str
    id: str
    issuer: str
    birth_date: str
    series_uid: str
    series_number: int | None
    modality: str
    fallback: tuple[str, ...]
    """The date and description, where there is no series UID."""

    @cached_property
    def has_id(self) -> bool:
        return not _PLACEHOLDER_ID.fullmatch(self.id)


@dataclass(frozen=True)
class Encoding:
    syntax: str
    rows: int
    columns: int
    samples: int
    photometric: str
    planar: bool
    allocated: int
    stored: int
    high_bit: int
    signed: bool
    float_type: str
    frames: int

    @property
    def is_colour(self) -> bool:
        return self.samples > 1 or self.photometric == "PALETTE COLOR"

    @property
    def frame_bits(self) -> int:
        """Uncompressed."""
        samples = 2 if self.samples == 3 and self.photometric.endswith("_422") else self.samples
        return self.rows * self.columns * samples * self.allocated


def identity_of(values: Values) -> Identity:
    return _identity(tuple(map(values.get, _IDENTITY)))


def encoding_of(header: Header) -> Encoding:
    return _encoding(tuple(map(header.values.get, _ENCODING)), header.pixel_tag)


def present(keywords: tuple[str, ...], raw: tuple[bytes | None, ...]) -> Values:
    return {keyword: value for keyword, value in zip(keywords, raw, strict=True) if value}


@lru_cache(maxsize=1024)
def _identity(raw: tuple[bytes | None, ...]) -> Identity:
    values = present(_IDENTITY, raw)
    born, series_number = day(values, "PatientBirthDate"), numbers(values.get("SeriesNumber"))
    uid = code(values, "SeriesInstanceUID")
    return Identity(
        name=text(values, "PatientName").rstrip("^= "),
        id=text(values, "PatientID"),
        issuer=text(values, "IssuerOfPatientID"),
        birth_date=born.isoformat() if born else "",
        series_uid=uid,
        series_number=int(series_number[0]) if series_number else None,
        modality=code(values, "Modality").upper(),
        fallback=() if uid else tuple(text(values, keyword) for keyword in _FALLBACK),
    )


@lru_cache(maxsize=1024)
def _encoding(raw: tuple[bytes | None, ...], pixel_tag: int) -> Encoding:
    values = present(_ENCODING, raw)
    float_type = PIXEL_TAGS[pixel_tag]
    allocated = 8 * int(float_type[1]) if float_type else integer(values, "BitsAllocated")
    stored = min(integer(values, "BitsStored") or allocated, allocated)
    high_bit = integer(values, "HighBit", stored - 1)
    samples = integer(values, "SamplesPerPixel") or 1
    encoding = Encoding(
        syntax=code(values, "TransferSyntaxUID"),
        rows=integer(values, "Rows"),
        columns=integer(values, "Columns"),
        samples=samples,
        photometric=code(values, "PhotometricInterpretation").upper(),
        planar=integer(values, "PlanarConfiguration") == 1,
        allocated=allocated,
        stored=stored,
        high_bit=high_bit if stored - 1 <= high_bit < allocated else stored - 1,
        signed=integer(values, "PixelRepresentation") == 1,
        float_type=float_type,
        frames=int(number(values, "NumberOfFrames")) or 1,
    )
    limits.check_size(1, encoding.rows, encoding.columns, samples, encoding.frames)
    if allocated not in (1, 8, 16, 32, 64) or samples not in (1, 3):
        raise InputError(f"Its pixels, of {samples} × {allocated} bits, are not supported.")
    return encoding
