"""`Work` as a file: a zip archive of JSON and packed masks. Autosaves and project files are both this."""

from __future__ import annotations

import hashlib
import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from algorithms.atomic import replacing
from algorithms.errors import FileError, InputError
from algorithms.imaging.geometry import Geometry
from algorithms.imaging.volume import Volume
from algorithms.imaging.voxel_set import VoxelSet
from algorithms.pipelines.registry import find_task
from algorithms.pipelines.result import Result
from viewer.model.measurement import HANDLES, Kind, Measurement, as_points
from viewer.model.work import Proposal, Segment, Shortlist, State, Work
from viewer.reports.result_json import probabilities_of, result_from_json, result_json

FORMAT = 2
SUFFIX = ".tomolens"
MAX_UNPACKED_BYTES = 2 << 30
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    RuntimeError,
    OverflowError,
)


@dataclass(frozen=True)
class Stored:
    fingerprint: str
    work: Work
    replaces: list[str] = field(default_factory=list)
    """For autosaves: the names of the files that this one continues."""
    retired: list[str] = field(default_factory=list)
    """For autosaves: the digests of segments and measurements that have been changed or deleted."""


def write_work(path: Path, stored: Stored) -> None:
    work = stored.work
    content = {
        "format": FORMAT,
        "fingerprint": stored.fingerprint,
        "state": work.state,
        "segments": [_segment_json(segment) for segment in work.segments],
        "measurements": [_measurement_json(measurement) for measurement in work.measurements],
        "results": [result.task for result in work.results],
        "shortlists": [vars(s) | {"proposals": [*map(_proposal_json, s.proposals)]} for s in work.shortlists],
        "replaces": stored.replaces,
        "retired": stored.retired,
    }
    masks = [s.voxels for s in work.segments] + [s.proposal.voxels for s in work.segments if s.proposal]
    masks += [proposal.voxels for shortlist in work.shortlists for proposal in shortlist.proposals]
    entries = {f"masks/{voxels.digest}": voxels.stored for voxels in masks}
    entries |= {f"results/{result.task}.json": _result_bytes(result) for result in work.results}
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, data in {"work.json": json.dumps(content).encode(), **entries}.items():
            archive.writestr(name, data)


def read_work(path: Path, fingerprint: str, geometry: Geometry) -> Stored:
    if path.stat().st_size > MAX_UNPACKED_BYTES:
        raise FileError(path, f"a project may hold at most {MAX_UNPACKED_BYTES >> 30} GB.")
    # In memory, a damaged offset can't pass for a fault of the disk.
    packed = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(packed) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than a project may hold")
            content = json.loads(archive.read("work.json"))
            if content["format"] > FORMAT:
                raise FileError(path, "this was saved by a newer version of Tomolens.")
            if content["fingerprint"] != fingerprint:
                raise FileError(path, "this project belongs to another series. Open that series first.")
            results = (json.loads(archive.read(f"results/{task}.json")) for task in content["results"])
            work = Work(
                tuple(_segment(entry, archive, geometry) for entry in content["segments"]),
                tuple(map(_measurement, content["measurements"])),
                tuple(_result(result, geometry) for result in results),
                State(content["state"]),
                tuple(_shortlist(entry, archive, geometry) for entry in content.get("shortlists", [])),
            )
            return Stored(
                fingerprint,
                work,
                *msgspec.convert([content["replaces"], content["retired"]], tuple[list[str], list[str]]),
            )
    except InputError:
        raise
    except _FAULTS as error:
        raise FileError(path, f"this is not a whole Tomolens project ({error}).") from error


def digest(item: Segment | Measurement) -> str:
    """Equal for two items only if they are the same in every way."""
    content = _segment_json(item) if isinstance(item, Segment) else _measurement_json(item)
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=8).hexdigest()


@lru_cache(maxsize=4)
def _result_bytes(result: Result) -> bytes:
    return json.dumps(result_json(result) | {"heat": result.heat and _heat_json(result.heat)}).encode()


def _result(stored: dict[str, Any], geometry: Geometry) -> Result:
    result = result_from_json(stored, geometry)
    if heat := stored.get("heat"):
        values = np.array(heat["percent"], np.float32) / 100
        result.heat = Volume(
            values, Geometry(heat["origins"], heat["row_step"], heat["column_step"], *values.shape[1:])
        )
    return result


def _heat_json(heat: Volume) -> dict[str, Any]:
    placement = {
        name: getattr(heat.geometry, name).tolist() for name in ("origins", "row_step", "column_step")
    }
    return placement | {"percent": np.rint(heat.voxels * 100).astype(int).tolist()}


def _segment_json(segment: Segment) -> dict[str, Any]:
    proposal = segment.proposal and _proposal_json(segment.proposal)
    return vars(segment) | {"voxels": segment.voxels.digest, "proposal": proposal}


def _proposal_json(proposal: Proposal) -> dict[str, Any]:
    """Without what is blank and format 1 lacked, so that the digests in its autosaves still match."""
    stored = vars(proposal) | {"voxels": proposal.voxels.digest}
    return {key: value for key, value in stored.items() if value or key not in ("name", "details")}


def _voxels(name: str, archive: zipfile.ZipFile, geometry: Geometry) -> VoxelSet:
    return VoxelSet.from_stored(archive.read(f"masks/{name}"), geometry.shape)


def _segment(entry: dict[str, Any], archive: zipfile.ZipFile, geometry: Geometry) -> Segment:
    segment = msgspec.convert(
        entry | {"voxels": _voxels(entry["voxels"], archive, geometry), "proposal": None}, Segment
    )
    if not (re.fullmatch("#[0-9a-fA-F]{6}", segment.colour) and segment.value > 0):
        raise ValueError("a segment has no valid colour or value")
    if (said := entry["proposal"]) is None:
        return segment
    drawn = (
        segment.voxels if said["voxels"] == entry["voxels"] else _voxels(said["voxels"], archive, geometry)
    )
    return replace(segment, proposal=_proposal(said, drawn))


def _proposal(said: dict[str, Any], drawn: VoxelSet) -> Proposal:
    task = find_task(said["task"])
    probabilities_of(said, task)
    if said["label"] not in task.classes:
        raise ValueError("a finding is of no known class")
    return msgspec.convert(said | {"voxels": drawn}, Proposal)


def _shortlist(entry: dict[str, Any], archive: zipfile.ZipFile, geometry: Geometry) -> Shortlist:
    if not 0 < entry["cutoff"] < 1:
        raise ValueError("a cutoff is no probability")
    proposals = (_proposal(said, _voxels(said["voxels"], archive, geometry)) for said in entry["proposals"])
    return Shortlist(find_task(entry["task"]).name, tuple(proposals), entry["cutoff"])


def _measurement_json(measurement: Measurement) -> dict[str, Any]:
    return {name: getattr(measurement, name) for name in ("id", "kind", "name", "points", "directions")}


def _measurement(entry: dict[str, Any]) -> Measurement:
    kind, points, directions = (
        Kind(entry["kind"]),
        np.array(entry["points"], float),
        np.array(entry["directions"], float),
    )
    expected = HANDLES.get(kind, max(len(points), 3))
    if (
        points.shape != (expected, 3)
        or directions.shape != (2, 3)
        or not np.isfinite(points.sum() + directions.sum())
    ):
        raise ValueError("a measurement has no valid points")
    return Measurement(str(entry["id"]), kind, str(entry["name"]), as_points(points), as_points(directions))
