from threading import Event

import pytest
import torch
from torch import nn

from algorithms.progress import SILENT, Cancelled, Progress
from algorithms.training.fitting import Schedule, fit


def trained(checkpoint, progress=SILENT, run="a"):
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout(0.1), nn.Conv2d(4, 1, 3)
    network, steps = nn.Sequential(*layers).to(memory_format=torch.channels_last), []

    def loss(random):
        images = torch.tensor(random.normal(size=(8, 3, 5, 5)), dtype=torch.float32)
        steps.append(value := (network(images).flatten() - images[:, 1, 2, 2]).square().mean())
        return value

    fit(network, loss, Schedule(120, 0.02, 7, checkpoint, run), progress)
    return network.state_dict(), steps


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path):
    unbroken, losses = trained(None)
    assert sum(losses[-10:]) < sum(losses[:10]) / 3

    stop, checkpoint = Event(), tmp_path / "checkpoint.safetensors"
    with pytest.raises(Cancelled):
        trained(checkpoint, Progress(lambda _, fraction: fraction >= 0.5 and stop.set(), stop))
    resumed, losses = trained(checkpoint)
    assert len(losses) == 59
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_not_used(tmp_path):
    trained(checkpoint := tmp_path / "checkpoint.safetensors")
    assert len(trained(checkpoint, run="b")[1]) == 120
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    assert len(trained(checkpoint, run="b")[1]) == 120
