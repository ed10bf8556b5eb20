"""The classifiers that the hemorrhage paper compares its OGRU with.

It describes none of them, so each is the textbook's. All read the same cells and are pooled the same way.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import torch
from sklearn.cluster import KMeans
from sklearn.neural_network import BernoulliRBM
from torch import nn
from torch.nn.functional import mse_loss

from algorithms.networks.ogru import HIDDEN_UNITS, OGRU, CellClassifier

RULES = 8
# What learns without labels does so on this many cells.
UNLABELLED_CELLS, UNLABELLED_EPOCHS, UNLABELLED_BATCH = 20_000, 10, 128


class Recurrent(CellClassifier):
    def __init__(self, kind: Callable[..., nn.RNNBase], steps: int, features: int, classes: int) -> None:
        super().__init__(steps, features)
        self.recurrence = kind(features, HIDDEN_UNITS, batch_first=True)
        self.output = nn.Linear(HIDDEN_UNITS, classes)

    def by_step(self, standard: torch.Tensor) -> torch.Tensor:
        return self.output(self.recurrence(standard)[0])


class Autoencoder(CellClassifier):
    """The encoder learns to reconstruct the cells, and is then tuned with a classifier on its code."""

    def __init__(self, steps: int, features: int, classes: int) -> None:
        super().__init__(steps, features)
        self.encoder = nn.Sequential(nn.Linear(features, HIDDEN_UNITS), nn.Tanh())
        self.output = nn.Linear(HIDDEN_UNITS, classes)

    def by_step(self, standard: torch.Tensor) -> torch.Tensor:
        return self.output(self.encoder(standard))

    def start(self, standard: torch.Tensor, base_rates: torch.Tensor) -> None:
        super().start(standard, base_rates)
        cells = _some_cells(standard)
        whole = nn.Sequential(self.encoder, nn.Linear(HIDDEN_UNITS, cells.shape[1])).to(cells.device)
        adam = torch.optim.Adam(whole.parameters())
        for batch in cells.split(UNLABELLED_BATCH) * UNLABELLED_EPOCHS:
            adam.zero_grad()
            mse_loss(whole(batch), batch).backward()
            adam.step()


class DeepBelief(CellClassifier):
    """Two restricted Boltzmann machines, learned one on the other, and then tuned as a plain network.

    For the tuning, its units run from -1 to 1. That is the same function, and gradient descent suits it.
    """

    def __init__(self, steps: int, features: int, classes: int) -> None:
        super().__init__(steps, features)
        self.first = nn.Linear(features, 2 * HIDDEN_UNITS)
        self.second = nn.Linear(2 * HIDDEN_UNITS, HIDDEN_UNITS)
        self.output = nn.Linear(HIDDEN_UNITS, classes)

    def by_step(self, standard: torch.Tensor) -> torch.Tensor:
        return self.output(self.second(self.first(_as_units(standard)).tanh()).tanh())

    @torch.no_grad()
    def start(self, standard: torch.Tensor, base_rates: torch.Tensor) -> None:
        super().start(standard, base_rates)
        seen = _as_units(_some_cells(standard))
        for layer in (self.first, self.second):
            machine = BernoulliRBM(
                layer.out_features,
                batch_size=UNLABELLED_BATCH,
                n_iter=UNLABELLED_EPOCHS,
                random_state=_seed(),
            ).fit((seen.cpu().numpy() + 1) / 2)
            layer.weight.copy_(torch.from_numpy(machine.components_ / 4))
            layer.bias.copy_(torch.from_numpy(machine.intercept_hidden_ / 2 + machine.components_.sum(1) / 4))
            # A machine leaves many units all but constant, and would let no gradient through.
            answers = layer(seen)
            gain = 1 / answers.std(0).clamp(min=1e-3)
            layer.weight.mul_(gain[:, None])
            layer.bias.sub_(answers.mean(0)).mul_(gain)
            seen = layer(seen).tanh()


class Anfis(CellClassifier):
    """A first-order Sugeno system: rules with Gaussian memberships, each of which has a linear answer.

    A grid of rules would not fit this many inputs, so k-means places them. Gradients then tune both parts.
    """

    def __init__(self, steps: int, features: int, classes: int) -> None:
        super().__init__(steps, features)
        self.centres, self.log_widths = (nn.Parameter(torch.zeros(RULES, features)) for _ in range(2))
        self.output = nn.Linear(features, RULES * classes)

    def by_step(self, standard: torch.Tensor) -> torch.Tensor:
        sharpness = (-2 * self.log_widths).exp()
        distances = standard.square() @ sharpness.T - 2 * standard @ (sharpness * self.centres).T
        firing = (-(distances + (sharpness * self.centres.square()).sum(1)) / 2).softmax(-1)
        return (firing[..., None] * self.output(standard).unflatten(-1, (RULES, -1))).sum(-2)

    @torch.no_grad()
    def start(self, standard: torch.Tensor, base_rates: torch.Tensor) -> None:
        super().start(standard, base_rates.repeat(RULES))
        cells = _some_cells(standard).cpu().numpy()
        groups = KMeans(RULES, n_init=1, random_state=_seed()).fit(cells)
        self.centres.copy_(torch.from_numpy(groups.cluster_centers_))
        # Wide enough that a cell fires several rules: its usual distance from the nearest is two widths.
        self.log_widths.fill_(torch.tensor(groups.inertia_ / len(cells) / 4 + 1e-6).log() / 2)


CLASSIFIERS: dict[str, Callable[[int, int, int], CellClassifier]] = {
    "ANFIS": Anfis,
    "Autoencoder": Autoencoder,
    "RNN": partial(Recurrent, nn.RNN),
    "DBN": DeepBelief,
    "LSTM": partial(Recurrent, nn.LSTM),
    "GRU": partial(Recurrent, nn.GRU),
    "OGRU": OGRU,
}


def _some_cells(standard: torch.Tensor) -> torch.Tensor:
    cells = standard.flatten(0, 1)
    return cells[torch.randperm(len(cells))[:UNLABELLED_CELLS]]


def _as_units(standard: torch.Tensor) -> torch.Tensor:
    """A Boltzmann machine's units are on or off. These are, but for values near the mean."""
    return (2 * standard).tanh()


def _seed() -> int:
    return int(torch.randint(1 << 30, ()))
