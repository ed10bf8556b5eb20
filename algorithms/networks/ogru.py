"""The hemorrhage paper's "optimized GRU": a small GRU fitted by SGD and then by a quasi-Newton method."""

import math

import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from algorithms.progress import Progress

HIDDEN_UNITS = 32
LEARNING_RATE = 0.0025
L2 = 0.0015
ITERATIONS = 100
BATCH, FULL_BATCH_CHUNK = 64, 1024


class CellClassifier(nn.Module):
    """Reads the selected ones of (n, steps, features), and gives a logit for each class."""

    mean: torch.Tensor
    scale: torch.Tensor
    selected: torch.Tensor
    sgd_share = 1.0
    """Of the iterations. The others are steps of L-BFGS."""

    def __init__(self, steps: int, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("selected", torch.ones(steps, features, dtype=torch.bool))

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        return self.pooled(self.standardised(sequences))

    def standardised(self, sequences: torch.Tensor) -> torch.Tensor:
        return (sequences - self.mean).mul_(self.selected / self.scale)

    def pooled(self, standard: torch.Tensor) -> torch.Tensor:
        """A soft maximum over the steps, since a lesion at any one of them makes the whole positive."""
        return self.by_step(standard).logsumexp(1) - math.log(standard.shape[1])

    def by_step(self, standard: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def start(self, standard: torch.Tensor, base_rates: torch.Tensor) -> None:
        """Starting at each class's base rate spares the first epochs from learning it."""
        self.get_parameter("output.bias").data = base_rates.logit()


class OGRU(CellClassifier):
    sgd_share = 0.3

    def __init__(self, steps: int, features: int, classes: int) -> None:
        super().__init__(steps, features)
        self.gru = nn.GRU(features, HIDDEN_UNITS, batch_first=True)
        self.output = nn.Linear(HIDDEN_UNITS, classes)

    def by_step(self, standard: torch.Tensor) -> torch.Tensor:
        return self.output(self.gru(standard)[0])


def fit(
    network: CellClassifier,
    sequences: torch.Tensor,
    labels: torch.Tensor,
    class_weights: torch.Tensor,
    iterations: int,
    progress: Progress,
) -> None:
    """Labels that are NaN are unknown, and add nothing to the loss. An SGD iteration is an epoch."""
    network.mean.copy_(sequences.mean((0, 1)))
    network.scale.copy_(sequences.std((0, 1)) + 0.02)
    weights, targets = class_weights / class_weights.sum() * ~labels.isnan(), labels.nan_to_num()
    standard = network.standardised(sequences)
    network.start(standard, (targets.sum(0) + 1) / ((~labels.isnan()).sum(0) + 2))

    def loss(rows: torch.Tensor | slice) -> torch.Tensor:
        logits = network.pooled(standard[rows])
        return binary_cross_entropy_with_logits(logits, targets[rows], weights[rows], reduction="sum")

    def penalty() -> torch.Tensor:
        matrices = (each for name, each in network.named_parameters() if "weight" in name)
        return L2 * torch.stack([each.square().sum() for each in matrices]).sum()

    epochs = max(1, round(network.sgd_share * iterations))
    sgd = torch.optim.SGD(network.parameters(), LEARNING_RATE, momentum=0.9)
    for _ in progress.part(0, network.sgd_share).over(range(epochs)):
        for rows in torch.randperm(len(sequences)).split(BATCH):
            progress.check()
            sgd.zero_grad()
            (loss(rows) / len(rows) + penalty()).backward()
            sgd.step()
    if network.sgd_share == 1:
        return

    # Full BFGS would need a matrix of the number of weights squared.
    steps, done, refining = max(1, iterations - epochs), 0, progress.part(network.sgd_share, 1)
    bfgs = torch.optim.LBFGS(network.parameters(), max_iter=steps, line_search_fn="strong_wolfe")

    def whole_loss() -> float:
        nonlocal done
        bfgs.zero_grad()
        (part := penalty()).backward()
        total = part.item()
        for start in range(0, len(sequences), FULL_BATCH_CHUNK):
            refining.report(min(done / steps, 1))
            (part := loss(slice(start, start + FULL_BATCH_CHUNK)) / len(sequences)).backward()
            total += part.item()
        done += 1
        return total

    bfgs.step(whole_loss)
