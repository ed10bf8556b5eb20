"""Between a network and the arrays of a stored model."""

import numpy as np
import torch
from torch import nn


def to_arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: values.detach().cpu().contiguous().numpy() for name, values in network.state_dict().items()}


def load_arrays(network: nn.Module, arrays: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})
