import numpy as np
import pytest
import torch

import tomolens
from algorithms.compute import Compute, choose_device
from algorithms.errors import InputError
from tests.phantoms import brain, head, lungs

GPU = choose_device().type
needs_gpu = pytest.mark.skipif(GPU == "cpu", reason="needs a GPU")
ITEMS = np.arange(20.0)


def test_running_out_of_memory_halves_the_batch_and_says_so():
    def work(batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return batch * 2

    compute = Compute("cpu")
    assert compute.batched(work, ITEMS, 16).tolist() == (ITEMS * 2).tolist()
    assert compute.notes == ["Memory ran short, so the work was done in smaller batches."]


def test_a_gpu_that_can_not_hold_one_item_gives_way_to_the_cpu(monkeypatch):
    def work(batch):
        if batch.is_meta:
            raise RuntimeError("MPS backend out of memory")
        return batch + 1

    # Tensors on the meta device hold no data, which makes it a stand-in that any machine has.
    monkeypatch.setattr(torch, "meta", torch.cuda, raising=False)
    compute = Compute("cpu")
    compute.device = torch.device("meta")
    assert compute.batched(work, ITEMS, 4).tolist() == (ITEMS + 1).tolist()
    assert (compute.name, "finished on the CPU" in compute.notes[-1]) == ("CPU", True)


def test_a_missing_device_is_named():
    with pytest.raises(InputError, match="not available"):
        choose_device("mps" if GPU == "cuda" else "cuda")


@needs_gpu
@pytest.mark.parametrize("name", ["hog", "lbp", "ltp"])
def test_descriptors_agree_between_cpu_and_gpu(name):
    images, descriptor = head().voxels.clip(0, 80), getattr(tomolens, name)
    np.testing.assert_allclose(descriptor(images, device=GPU), descriptor(images, device="cpu"), atol=2e-3)


@needs_gpu
def test_clusters_agree_between_cpu_and_gpu():
    on_gpu, on_cpu = (tomolens.fuzzy_c_means(head().voxels, device=device) for device in (GPU, "cpu"))
    np.testing.assert_allclose(on_gpu.centers, on_cpu.centers, atol=0.1)


@needs_gpu
@pytest.mark.parametrize("method", ["enhanced", "paper"])
@pytest.mark.parametrize(("task", "volume"), [("hemorrhage", head), ("nodule", lungs), ("tumor", brain)])
def test_an_analysis_agrees_between_cpu_and_gpu(task, volume, method):
    on_gpu, on_cpu = (tomolens.analyze(task, volume(), method, device=device) for device in (GPU, "cpu"))
    assert on_gpu.device == GPU
    assert on_gpu.probabilities == pytest.approx(on_cpu.probabilities, abs=0.02)
    assert np.mean(on_gpu.mask == on_cpu.mask) > 0.9999
