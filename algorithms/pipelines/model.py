"""A trained model as data: a folder with `model.json` and `weights.safetensors`, and never a pickle."""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import safetensors.numpy

from algorithms.errors import FileError, InputError

FORMAT = 1
DESCRIPTION_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"


@dataclass
class Card:
    """Where a model came from."""

    command: str = ""
    seed: int = 0
    licence: str = "unstated"
    base: str = ""
    """The id of the model that this one was fine-tuned from."""
    data: list[dict[str, Any]] = field(default_factory=list)
    """For each data set: its name, and how many slices and patients were used."""
    positives: dict[str, int] = field(default_factory=dict)
    """How many training slices showed each class."""
    positive_patients: dict[str, int] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    """What training measured, on patients that it kept out of each fit."""
    patients: list[str] = field(default_factory=list)
    """See `hash_patient`."""


@dataclass(eq=False)
class Model:
    task: str
    method: str
    threshold: float
    weights: dict[str, np.ndarray]
    card: Card = field(default_factory=Card)

    @cached_property
    def id(self) -> str:
        """Changes whenever the model's answers might."""
        return _identify(self._packed_weights(), self.threshold)

    def files(self) -> dict[str, bytes]:
        """The folder's contents by name. Weights are stored in 16 bits."""
        description = {"format": FORMAT, "id": self.id, "task": self.task, "method": self.method}
        text = json.dumps(description | {"threshold": self.threshold, "card": asdict(self.card)}, indent=1)
        return {WEIGHTS_FILE: self._packed_weights(), DESCRIPTION_FILE: text.encode()}

    @classmethod
    def read(cls, folder: Path) -> Model:
        try:
            stored = json.loads((folder / DESCRIPTION_FILE).read_bytes())
            if stored["format"] > FORMAT:
                raise FileError(folder, "this model needs a newer version of Tomolens.")
            weights = safetensors.numpy.load(packed := (folder / WEIGHTS_FILE).read_bytes())
            kinds = tuple[str, str, Annotated[float, msgspec.Meta(ge=0, le=1)], Card]
            task, method, threshold, card = msgspec.convert(
                [stored[name] for name in ("task", "method", "threshold", "card")], kinds
            )
            model = cls(task, method, threshold, weights, card)
            # Packing the weights again would stall the window for a tenth of a second.
            model.id = _identify(packed, model.threshold)
        except InputError:
            raise
        except (FileNotFoundError, NotADirectoryError):
            raise FileError(folder, f"a model folder needs {DESCRIPTION_FILE} and {WEIGHTS_FILE}.") from None
        except (ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
            raise FileError(folder, f"the model is damaged ({error}).") from error
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise FileError(folder, "the model is damaged (some weights are not numbers).")
        return model

    def _packed_weights(self) -> bytes:
        halved = {k: v.astype(np.float16) if v.dtype.kind == "f" else v for k, v in self.weights.items()}
        return safetensors.numpy.save({k: np.array(v, order="C") for k, v in halved.items()})


def stated_id(folder: Path) -> str:
    """Blank if there is none to be read."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return str(json.loads((folder / DESCRIPTION_FILE).read_bytes())["id"])
    return ""


def _identify(packed_weights: bytes, threshold: float) -> str:
    digest = hashlib.sha256(packed_weights)
    digest.update(repr(threshold).encode())
    return digest.hexdigest()[:12]


def hash_patient(patient_id: str) -> str:
    """Tells whether a data set shares patients with a model's training, without listing their ids.

    It is slow on purpose, and short, because a record number can be guessed by trying them all.
    """
    return hashlib.pbkdf2_hmac("sha256", patient_id.encode(), b"tomolens patient", 2000).hex()[:10]
