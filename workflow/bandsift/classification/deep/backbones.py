"""Networks from patches (n, channels, side, side) to features (n, width)."""

from math import ceil

from torch import Tensor, nn
from torch.nn import functional


class Backbone(nn.Module):
    """Built from the patches' `channels` and `side`."""

    width: int


def _normed(inputs: int, outputs: int, kernel: int, stride: int = 1, pad: int = 0) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, pad, bias=False), nn.BatchNorm2d(outputs)
    )


class SmallResNet(Backbone):
    """A 3×3 convolution, two residual blocks (3×3, then 1×1) and average pooling.

    Nothing is padded, so overlapping patches share all their work: see `sweep`. Once the map is
    too small for a 3×3 kernel, 1×1 takes its place.
    """

    width = 64

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        kernels = [3 if side - 2 * layer >= 3 else 1 for layer in range(3)]
        self.pooled_side = side - 2 * kernels.count(3)
        self.layers = nn.Sequential(
            _normed(channels, self.width, kernels[0]),
            nn.ReLU(inplace=True),
            *(_UnpaddedBlock(self.width, kernel) for kernel in kernels[1:]),
        )

    def forward(self, patches: Tensor) -> Tensor:
        return self.layers(patches).mean(dim=(2, 3))

    def sweep(self, images: Tensor) -> Tensor:
        """The features (n, width, row, column) of every patch, by its top left corner."""
        down = functional.avg_pool2d(self.layers(images), (self.pooled_side, 1), stride=1)
        return functional.avg_pool2d(down, (1, self.pooled_side), stride=1)


class _UnpaddedBlock(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.inside = slice(1, -1) if kernel == 3 else slice(None)
        self.branch = nn.Sequential(
            _normed(width, width, kernel), nn.ReLU(inplace=True), _normed(width, width, 1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        return (self.branch(maps) + maps[..., self.inside, self.inside]).relu_()


class ResNet101(Backbone):
    """He et al. (2016), opening with a 3×3 convolution: their stem would shrink a patch to 2×2."""

    width = 2048

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(_normed(channels, 64, 3, pad=1), nn.ReLU(inplace=True))
        inputs = 64
        for stage, blocks in enumerate((3, 4, 23, 3)):
            for block in range(blocks):
                outputs = 256 * 2**stage
                self.layers.append(_Bottleneck(inputs, outputs, 2 if stage and not block else 1))
                inputs = outputs

    def forward(self, patches: Tensor) -> Tensor:
        return self.layers(patches).mean(dim=(2, 3))


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        narrow = outputs // 4
        widen = _normed(narrow, outputs, 1)
        # Starting each block as its shortcut lets so deep a network train from scratch.
        nn.init.zeros_(widen.get_parameter("1.weight"))
        self.branch = nn.Sequential(
            _normed(inputs, narrow, 1),
            nn.ReLU(inplace=True),
            _normed(narrow, narrow, 3, stride, pad=1),
            nn.ReLU(inplace=True),
            widen,
        )
        self.shortcut = nn.Identity() if inputs == outputs else _normed(inputs, outputs, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.branch(maps) + self.shortcut(maps)).relu_()


class SpectralGru(Backbone):
    """The last state of a GRU that reads one pixel's spectrum, a few adjacent bands at a step."""

    width = 64
    most_steps = 32

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.gru = nn.GRU(ceil(channels / self.most_steps), self.width, batch_first=True)

    def forward(self, patches: Tensor) -> Tensor:
        spectra, at_once = patches.flatten(1), self.gru.input_size
        padded = functional.pad(spectra, (-spectra.shape[1] % at_once, 0))
        return self.gru(padded.unflatten(1, (-1, at_once)))[1][0]


BACKBONES = {"small": SmallResNet, "resnet101": ResNet101, "gru": SpectralGru}
