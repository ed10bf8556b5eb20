"""The device that array work runs on, and what happens when its memory runs out."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch

from algorithms.errors import InputError
from algorithms.progress import SILENT, Progress

# A CPU is fastest on batches that fit its cache; a GPU needs large ones to be kept busy.
GPU_BATCH_FACTOR = 32


def choose_device(wanted: str = "auto") -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return torch.device(next(name for name, present in available.items() if present))
    if not available.get(wanted):
        raise InputError(f"The device '{wanted}' is not available here. Use 'auto' or 'cpu'.")
    return torch.device(wanted)


class Compute:
    """The device of one run. It may fall back to the CPU midway, and `notes` then says so."""

    def __init__(self, device: str = "auto") -> None:
        self.device = choose_device(device)
        self.notes: list[str] = []

    @property
    def name(self) -> str:
        if self.device.type == "cuda":
            return f"GPU: {torch.cuda.get_device_name(self.device)}"
        return "GPU: Apple Metal" if self.device.type == "mps" else "CPU"

    def batched(
        self,
        work: Callable[[torch.Tensor], torch.Tensor],
        items: np.ndarray,
        cpu_batch: int,
        progress: Progress = SILENT,
    ) -> np.ndarray:
        """Map `work` over the first axis. It gets float32 batches, and follows the device they are on."""
        size = cpu_batch if self.device.type == "cpu" else cpu_batch * GPU_BATCH_FACTOR
        results: np.ndarray | None = None
        done = 0
        while results is None or done < len(items):
            progress.report(done / max(len(items), 1))
            batch = torch.from_numpy(np.array(items[done : done + size], dtype=np.float32, order="C"))
            try:
                with torch.no_grad():
                    part = work(batch.to(self.device)).cpu().numpy()
            except RuntimeError as error:
                # Apple's back end has no exception type for this.
                if "out of memory" not in str(error).lower():
                    raise
                size = self._make_room(len(batch)) or cpu_batch
                continue
            if results is None:
                results = np.empty((len(items), *part.shape[1:]), part.dtype)
            results[done : done + len(part)] = part
            done += len(part)
        return results

    def _make_room(self, failed_size: int) -> int:
        """The next batch size to try, or 0 after moving to the CPU."""
        if self.device.type != "cpu":
            getattr(torch, self.device.type).empty_cache()
        if failed_size > 1:
            self._note("Memory ran short, so the work was done in smaller batches.")
            return failed_size // 2
        if self.device.type == "cpu":
            raise MemoryError
        self.device = torch.device("cpu")
        self._note("The GPU ran out of memory, so the work was finished on the CPU.")
        return 0

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
