"""Between a network and the arrays of a stored model."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from algorithms.errors import InputError

Network = TypeVar("Network", bound=nn.Module)


def to_arrays(network: nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    return {
        prefix + name: each.detach().cpu().contiguous().numpy() for name, each in network.state_dict().items()
    }


def load_arrays(network: Network, arrays: Mapping[str, np.ndarray], prefix: str = "") -> Network:
    """Takes what the network needs, and leaves the model's other arrays."""
    network.load_state_dict({name: torch.tensor(arrays[prefix + name]) for name in network.state_dict()})
    return network


def channels_last(network: Network) -> Network:
    """The layout in which convolutions are fastest."""
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def imagenet_weights(name: str) -> dict[str, torch.Tensor]:
    """The one download that Tomolens ever makes, and only to train from scratch."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        return load_file(hf_hub_download(name, "model.safetensors"))
    except Exception as error:
        raise InputError(
            f"The ImageNet weights {name} could not be fetched from huggingface.co. "
            "Training with --from needs no network."
        ) from error
