"""The networks of one model, their heads and their joint loss."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from bandsift.classification.deep.backbones import BACKBONES
from bandsift.classification.deep.design import Design

SYNERGIC_WIDTH = 64


class Committee(nn.Module):
    """Backbones with a softmax head each, and for each pair a head that says "same class"."""

    def __init__(self, design: Design, channels: int, classes: int, seed: int = 0) -> None:
        super().__init__()
        self.design = design
        self.members = range(design.networks)
        self.pairs = list(combinations(self.members, 2))
        backbone, side = BACKBONES[design.backbone], design.patch // design.step
        # The caller's own stream of random numbers is left as it was.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.backbones = nn.ModuleList(backbone(channels, side) for _ in self.members)
            self.heads = nn.ModuleList(nn.Linear(backbone.width, classes) for _ in self.members)
            self.synergic_heads = nn.ModuleList(
                nn.Sequential(
                    nn.Linear(2 * backbone.width, SYNERGIC_WIDTH),
                    nn.ReLU(),
                    nn.Linear(SYNERGIC_WIDTH, 1),
                )
                for _ in self.pairs
            )

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def loss_names(self) -> list[str]:
        own = [f"network {member + 1}" for member in self.members]
        return [*own, *(f"synergic {i + 1}-{j + 1}" for i, j in self.pairs), "total"]

    def inputs(self, images: NDArray[np.float32]) -> Tensor:
        """Patches or tiles (n, row, column, channel) as the backbones take them."""
        # The channels stay last in memory, which is the faster layout for convolutions.
        maps = torch.from_numpy(images).to(self.device).permute(0, 3, 1, 2)
        return 2 * functional.avg_pool2d(maps, 2) if self.design.haar else maps

    def losses(self, features: Sequence[Tensor], classes: Tensor) -> Tensor:
        """The losses in `loss_names`, given each network's batch: classes are (network, sample)."""
        own = [
            functional.cross_entropy(head(batch), truth)
            for head, batch, truth in zip(self.heads, features, classes, strict=True)
        ]
        synergic = [
            functional.binary_cross_entropy_with_logits(
                head(torch.cat([features[i], features[j]], dim=1))[:, 0],
                (classes[i] == classes[j]).float(),
            )
            for head, (i, j) in zip(self.synergic_heads, self.pairs, strict=True)
        ]
        total = torch.stack(own + [self.design.synergy * loss for loss in synergic]).sum()
        return torch.stack([*own, *synergic, total])

    def head_weights(self) -> NDArray[np.float32]:
        """The softmax heads (network, feature + 1, class), with the biases last."""
        heads = map(to_arrays, (head.state_dict() for head in self.heads))
        return np.array([np.vstack([head["weight"].T, head["bias"]]) for head in heads])


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, NDArray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, NDArray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
