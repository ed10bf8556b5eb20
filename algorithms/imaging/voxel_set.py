"""A set of voxels that never changes, stored as packed blocks.

An edit makes a new set that shares every block it did not touch. So undo keeps only differences,
and another thread can read or save a set while the user goes on painting.
"""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import product

import numpy as np

from algorithms.imaging.region import Box, Region

SIDE = 32
BLOCK_BYTES = SIDE**3 // 8
_EMPTY, _FULL = bytes(BLOCK_BYTES), b"\xff" * BLOCK_BYTES
# A block's key holds its three coordinates, in this many bits each.
_KEY_BITS = 20
_SHIFTS = np.array([2 * _KEY_BITS, _KEY_BITS, 0])


class VoxelSet:
    def __init__(self, blocks: Mapping[int, bytes] | None = None) -> None:
        self._blocks = blocks or {}

    @classmethod
    def of(cls, region: Region) -> VoxelSet:
        blocks = {}
        for key, in_block, in_box in _overlaps(region.box):
            if (part := region.mask[in_box]).any():
                block = np.zeros((SIDE,) * 3, bool)
                block[in_block] = part
                blocks[key] = _shared(np.packbits(block).tobytes())
        return cls(blocks)

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, VoxelSet) and self._blocks == other._blocks

    def __or__(self, other: VoxelSet) -> VoxelSet:
        added = {key: block for key, block in other._blocks.items() if key not in self._blocks}
        merged = self._merged(other, np.bitwise_or)
        return VoxelSet({**merged._blocks, **added}) if added else merged

    def __sub__(self, other: VoxelSet) -> VoxelSet:
        return self._merged(other, lambda mine, theirs: mine & ~theirs)

    def __and__(self, other: VoxelSet) -> VoxelSet:
        common = VoxelSet({key: self._blocks[key] for key in self._blocks.keys() & other._blocks.keys()})
        return common._merged(other, np.bitwise_and)

    def __contains__(self, voxel: tuple[int, ...]) -> bool:
        return bool(self.read(tuple(slice(index, index + 1) for index in voxel)).any())

    @cached_property
    def count(self) -> int:
        return sum(int.from_bytes(block).bit_count() for block in self._blocks.values())

    def bytes_beyond(self, other: VoxelSet) -> int:
        """The memory that this set holds and `other` does not share."""
        own = sum(
            other._blocks.get(key) is not block for key, block in self._blocks.items() if block is not _FULL
        )
        return 0 if self is other else own * BLOCK_BYTES + 40 * len(self._blocks)

    @cached_property
    def bounds(self) -> Box:
        """A box of whole blocks around the set. It may reach past the image."""
        places = self._places if self else np.array([[0, 0, 0]])
        ends = zip(places.min(0).tolist(), (places.max(0) + bool(self)).tolist(), strict=True)
        return tuple(slice(low * SIDE, high * SIDE) for low, high in ends)

    def read(self, box: Box) -> np.ndarray:
        mask = np.zeros([side.stop - side.start for side in box], bool)
        for key, in_block, in_box in _overlaps(box):
            if block := self._blocks.get(key):
                mask[in_box] = np.unpackbits(np.frombuffer(block, np.uint8)).reshape((SIDE,) * 3)[in_block]
        return mask

    def region(self) -> Region:
        return Region.of(self.read(self.bounds), tuple(side.start for side in self.bounds))

    def section(self, axis: int, index: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The part of one slice that has voxels, and the index of its first pixel."""
        chosen = np.flatnonzero(self._places[:, axis] == index // SIDE)
        if not len(chosen):
            return None
        packed, at = _as_array([self._values[i] for i in chosen.tolist()]), index % SIDE
        if axis == 2:
            tiles = packed[..., at // 8] >> (7 - at % 8) & 1
        else:
            tiles = np.unpackbits(packed[:, at] if axis == 0 else packed[:, :, at], axis=-1)
        places = self._places[chosen][:, [other for other in range(3) if other != axis]]
        low = places.min(0)
        down, across = places.max(0) - low + 1
        image = np.zeros((down, SIDE, across, SIDE), np.uint8)
        image[places[:, 0] - low[0], :, places[:, 1] - low[1]] = tiles
        return image.reshape(down * SIDE, across * SIDE).view(bool), low * SIDE

    def lookup(self) -> tuple[np.ndarray, np.ndarray]:
        """For compiled code: each block's number within `bounds`, or -1, and the blocks by number."""
        places = self._places - [side.start // SIDE for side in self.bounds]
        numbers = np.full(places.max(0) + 1, -1, np.int32)
        numbers[tuple(places.T)] = np.arange(len(places))
        return numbers, _as_array(self._values)

    @cached_property
    def stored(self) -> bytes:
        """Deflated: the blocks' keys as little-endian 64-bit numbers, and then their bits."""
        keys = np.fromiter(self._blocks, "<i8", len(self._blocks))
        return zlib.compress(keys.tobytes() + b"".join(self._values), 1)

    @cached_property
    def digest(self) -> str:
        """Equal for equal sets."""
        digest = hashlib.sha256()
        for key in sorted(self._blocks):
            digest.update(key.to_bytes(8) + self._blocks[key])
        return digest.hexdigest()[:24]

    @classmethod
    def from_stored(cls, stored: bytes, shape: tuple[int, ...]) -> VoxelSet:
        """Raises ValueError unless this is a whole set that lies inside an image of that shape."""
        limit = int(np.prod(-(-np.array(shape) // SIDE))) * (8 + BLOCK_BYTES)
        inflater = zlib.decompressobj()
        raw = inflater.decompress(stored, limit + 1)
        count, rest = divmod(len(raw), 8 + BLOCK_BYTES)
        if rest or not inflater.eof:
            raise ValueError("a mask is cut off or too large")
        keys = np.frombuffer(raw, "<i8", count).tolist()
        starts = range(8 * count, len(raw), BLOCK_BYTES)
        found = cls({key: _shared(raw[at : at + BLOCK_BYTES]) for key, at in zip(keys, starts, strict=True)})
        if (found._places * SIDE >= shape).any():
            raise ValueError("a mask lies outside the image")
        found.__dict__["stored"] = stored
        return found

    @cached_property
    def _places(self) -> np.ndarray:
        keys = np.fromiter(self._blocks, np.int64, len(self._blocks))
        return keys[:, None] >> _SHIFTS & (1 << _KEY_BITS) - 1

    @cached_property
    def _values(self) -> list[bytes]:
        return list(self._blocks.values())

    def _merged(self, other: VoxelSet, merge: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> VoxelSet:
        """This set with `merge` applied to the blocks that both have; itself, if that changes nothing."""
        changed = {}
        for key in self._blocks.keys() & other._blocks.keys():
            mine = self._blocks[key]
            block = merge(
                np.frombuffer(mine, np.uint8), np.frombuffer(other._blocks[key], np.uint8)
            ).tobytes()
            if block != mine:
                changed[key] = _shared(block)
        if not changed:
            return self
        blocks = {**self._blocks, **changed}
        for key, block in changed.items():
            if block == _EMPTY:
                del blocks[key]
        return VoxelSet(blocks)


def _shared(block: bytes) -> bytes:
    return _FULL if block == _FULL else block


def _as_array(blocks: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blocks), np.uint8).reshape(-1, SIDE, SIDE, SIDE // 8)


def _overlaps(box: Box) -> Iterator[tuple[int, Box, Box]]:
    """For each block that meets a box: its key, and their common part within the block and within the box."""

    def pieces(side: slice, shift: int) -> Iterator[tuple[int, slice, slice]]:
        for start in range(side.start // SIDE * SIDE, side.stop, SIDE):
            low, high = max(start, side.start), min(start + SIDE, side.stop)
            yield (
                start // SIDE << shift,
                slice(low - start, high - start),
                slice(low - side.start, high - side.start),
            )

    for k, r, c in product(*map(pieces, box, _SHIFTS.tolist())):
        yield k[0] | r[0] | c[0], (k[1], r[1], c[1]), (k[2], r[2], c[2])
