"""NINDEN's network: a branch for each image, one for each phase, and a head."""

from itertools import pairwise

import torch
from torch import nn

from voxprop.errors import InputError

ACTIVATIONS = {"selu": nn.SELU, "gelu": nn.GELU, "mish": nn.Mish}
DIMENSIONS = 3


class Blocks(nn.Module):
    """Independent blocks of a linear layer, batch normalisation, activation and dropout.

    One batched product serves them all. Shapes are (blocks, features, samples).
    """

    def __init__(self, count: int, inputs: int, outputs: int, activation: str, dropout: float):
        super().__init__()
        # The normalisation has the bias.
        self.weight = nn.Parameter(
            torch.empty(count, outputs, inputs).uniform_(-1, 1) / inputs**0.5
        )
        self.norm = nn.BatchNorm1d(count * outputs, momentum=None)
        self.activation, self.dropout = ACTIVATIONS[activation](), dropout

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        values = self.weight @ values
        values = self.activation(self.norm(values.view(1, -1, values.shape[2]))).view_as(values)
        if not (self.training and self.dropout):
            return values
        return values * _dropout_mask(values, self.dropout)


def _dropout_mask(values: torch.Tensor, share: float) -> torch.Tensor:
    """Each random number serves four values, as drawing is most of the time of dropout on a CPU."""
    count = values.numel()
    drawn = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    uniform = drawn.view(torch.int16)[:count].view_as(values).float()
    return uniform.ge_(2**16 * (share - 0.5)).div_(1 - share)


class Branches(nn.Module):
    """From (samples, images, pixels), with each phase's three images together, to (samples,).

    `widths` and `dropouts` are those of the image branches, the phase branches and the head. Both
    kinds of branch have two blocks and end in `encoding` features; the head has three.
    """

    def __init__(
        self,
        phases: int,
        pixels: int,
        widths: tuple[int, int, int],
        encoding: int,
        dropouts: tuple[float, float, float],
        activation: str,
    ) -> None:
        super().__init__()
        if activation not in ACTIVATIONS:
            raise InputError(f"there is no activation {activation!r}; use {', '.join(ACTIVATIONS)}")

        def stack(count: int, sizes: list[int], dropout: float) -> nn.Sequential:
            pairs = pairwise(sizes)
            return nn.Sequential(*(Blocks(count, *pair, activation, dropout) for pair in pairs))

        self.phases = phases
        self.image = stack(DIMENSIONS * phases, [pixels, widths[0], encoding], dropouts[0])
        self.phase = stack(phases, [DIMENSIONS * encoding, widths[1], encoding], dropouts[1])
        self.head = stack(1, [phases * encoding, *[widths[2]] * 3], dropouts[2])
        self.output = nn.Linear(widths[2], 1)
        # It starts as the middle of the targets' scale.
        nn.init.zeros_(self.output.weight)
        nn.init.constant_(self.output.bias, 0.5)

    def reset_running_stats(self) -> None:
        """Start the normalisations' means afresh, before each epoch.

        A moving average would lag for several short epochs, and so stop the training too early.
        """
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.reset_running_stats()

    def widen(self, read: torch.Tensor, pixels: int) -> None:
        """Take whole images from now on, not only the pixels `read`, shape (images, count)."""
        first = self.image[0]
        weight = torch.as_tensor(first.weight).detach()
        whole = weight.new_zeros(*weight.shape[:2], pixels)
        first.weight = nn.Parameter(whole.scatter_(2, read[:, None].expand_as(weight), weight))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        count = len(images)
        values = self.image(images.permute(1, 2, 0))
        values = self.phase(values.reshape(self.phases, -1, count))
        return self.output(self.head(values.reshape(1, -1, count))[0].T)[:, 0]
