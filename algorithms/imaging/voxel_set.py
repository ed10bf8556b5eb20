"""A set of voxels that never changes, stored as packed blocks.

An edit makes a new set that shares every block it did not touch. So undo keeps only differences,
and another thread can read or save a set while the user goes on painting.
"""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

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
        blocks: dict[int, bytes] = {}
        for keys, in_layer, in_box in _layers(region.box):
            layer = np.zeros((SIDE, *np.multiply(keys.shape, SIDE)), bool)
            layer[in_layer] = region.mask[in_box]
            # A block's row is one word.
            words = np.packbits(layer).view(np.uint32).reshape(SIDE, len(keys), SIDE, -1)
            rows = words.transpose(1, 3, 0, 2).reshape(keys.size, -1)
            used = rows.any(1)
            blocks.update(zip(keys.ravel()[used].tolist(), map(_shared, map(bytes, rows[used])), strict=True))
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
        for keys, (slices, *in_slice), in_box in _layers(box):
            blocks = [self._blocks.get(key, _EMPTY) for key in keys.ravel().tolist()]
            if any(block is not _EMPTY for block in blocks):
                rows = _as_array(blocks).view(np.uint32).reshape(*keys.shape, SIDE, SIDE)[:, :, slices]
                words = np.ascontiguousarray(rows.transpose(2, 0, 3, 1))
                layer = np.unpackbits(words.view(np.uint8)).reshape(-1, *np.multiply(keys.shape, SIDE))
                mask[in_box] = layer.view(bool)[:, *in_slice]
        return mask

    def region(self) -> Region:
        box = self._tight_box()
        return Region(tuple(side.start for side in box), self.read(box))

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
        blocks = zip(keys, (raw[at : at + BLOCK_BYTES] for at in starts), strict=True)
        found = cls({key: _shared(block) for key, block in blocks if block != _EMPTY})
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

    def _tight_box(self) -> Box:
        """Only the outermost blocks have to be looked into."""
        if not self:
            return self.bounds
        box = []
        for axis, places in enumerate(self._places.T):
            ends = []
            for place, end in ((places.min(), 0), (places.max(), -1)):
                outermost = [self._values[i] for i in np.flatnonzero(places == place).tolist()]
                union = np.unpackbits(np.bitwise_or.reduce(_as_array(outermost)), axis=-1)
                used = np.flatnonzero(np.moveaxis(union, axis, 0).any((1, 2)))
                ends.append(int(place * SIDE + used[end]))
            box.append(slice(ends[0], ends[1] + 1))
        return tuple(box)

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


def _layers(box: Box) -> Iterator[tuple[np.ndarray, Box, slice]]:
    """Each layer of blocks that meets a box: its keys, and their common part in it and in the box."""
    if any(side.stop <= side.start for side in box):
        return
    slices, rows, columns = box
    down, across = (np.arange(side.start // SIDE, (side.stop - 1) // SIDE + 1) for side in (rows, columns))
    keys = down[:, None] << _KEY_BITS | across
    in_slice = [slice(side.start % SIDE, side.start % SIDE + side.stop - side.start) for side in box[1:]]
    for start in range(slices.start // SIDE * SIDE, slices.stop, SIDE):
        low, high = max(start, slices.start), min(start + SIDE, slices.stop)
        yield (
            start // SIDE << 2 * _KEY_BITS | keys,
            (slice(low - start, high - start), *in_slice),
            slice(low - slices.start, high - slices.start),
        )
