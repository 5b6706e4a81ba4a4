"""Small networks in the shapes of the papers that restore photos, and one that reads text."""

import itertools

import torch
from torch import nn
from torch.nn import functional


def pointwise(inputs, outputs):
    return nn.Conv2d(inputs, outputs, 1)


def spatial(inputs, outputs):
    return nn.Conv2d(inputs, outputs, 3, padding=1)


def widened(inputs, outputs):
    depthwise = nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs)
    return nn.Sequential(pointwise(inputs, outputs), depthwise)


class TokenNorm(nn.LayerNorm):
    """A norm over each pixel's channels, spelled out on a sequence of pixels."""

    def forward(self, x):
        count, channels, rows, cols = x.shape
        tokens = x.permute(0, 2, 3, 1).reshape(count, rows * cols, channels)
        deviation = (tokens.var(-1, keepdim=True, unbiased=False) + self.eps).sqrt()
        tokens = (tokens - tokens.mean(-1, keepdim=True)) / deviation * self.weight + self.bias
        return tokens.reshape(count, rows, cols, channels).permute(0, 3, 1, 2)


class PlaneNorm(nn.LayerNorm):
    def forward(self, x):
        centred = x - x.mean(1, keepdim=True)
        x = centred / (centred.pow(2).mean(1, keepdim=True) + self.eps).sqrt()
        return x * self.weight.view(1, -1, 1, 1) + self.bias.view(1, -1, 1, 1)


class RestormerBlock(nn.Module):
    """Attention between channels, and a gated feed-forward layer."""

    def __init__(self, width):
        super().__init__()
        self.heads = width // 16
        self.norms = nn.ModuleList(TokenNorm(width) for _ in range(2))
        self.temperature = nn.Parameter(1 + torch.rand(self.heads, 1, 1))
        self.project, self.mix = widened(width, 3 * width), pointwise(width, width)
        self.gate, self.narrow = widened(width, 4 * width), pointwise(2 * width, width)

    def forward(self, x):
        count, channels, rows, cols = x.shape
        queries, keys, values = (
            part.reshape(count, self.heads, channels // self.heads, rows * cols)
            for part in self.project(self.norms[0](x)).chunk(3, 1)
        )
        queries, keys = (functional.normalize(each, dim=-1) for each in (queries, keys))
        weights = (queries @ keys.transpose(-2, -1) * self.temperature).softmax(-1)
        x = x + self.mix((weights @ values).reshape(count, channels, rows, cols))
        gate, passed = self.gate(self.norms[1](x)).chunk(2, 1)
        return x + self.narrow(functional.gelu(gate) * passed)


class NafBlock(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norms = nn.ModuleList(PlaneNorm(width) for _ in range(2))
        self.first, self.second = widened(width, 2 * width), pointwise(width, 2 * width)
        self.attend = nn.Sequential(nn.AdaptiveAvgPool2d(1), pointwise(width, width))
        self.mixes = nn.ModuleList(pointwise(width, width) for _ in range(2))
        self.gains = nn.Parameter(torch.rand(2, 1, width, 1, 1))

    def forward(self, x):
        gated = torch.mul(*self.first(self.norms[0](x)).chunk(2, 1))
        x = x + self.mixes[0](gated * self.attend(gated)) * self.gains[0]
        gated = torch.mul(*self.second(self.norms[1](x)).chunk(2, 1))
        return x + self.mixes[1](gated) * self.gains[1]


class Restorer(nn.Module):
    """A U of three levels, which predicts what to add."""

    def __init__(self, block, shrink, widths=(16, 32, 64)):
        super().__init__()
        self.embed, self.finish = spatial(3, widths[0]), spatial(widths[0], 3)
        self.encode = nn.ModuleList(map(block, widths))
        self.shrink = nn.ModuleList(map(shrink, widths[:-1]))
        self.enlarge = nn.ModuleList(
            nn.Sequential(pointwise(2 * width, 4 * width), nn.PixelShuffle(2))
            for width in widths[-2::-1]
        )
        self.decode = nn.ModuleList(map(block, widths[-2::-1]))

    def forward(self, image):
        skips = [self.encode[0](self.embed(image))]
        for shrink, block in zip(self.shrink, self.encode[1:], strict=True):
            skips.append(block(shrink(skips[-1])))
        x = skips.pop()
        for enlarge, block in zip(self.enlarge, self.decode, strict=True):
            x = block(enlarge(x) + skips.pop())
        return image + self.finish(x)


def restormer():
    return Restorer(
        RestormerBlock,
        lambda width: nn.Sequential(spatial(width, width // 2), nn.PixelUnshuffle(2)),
    )


def nafnet():
    return Restorer(NafBlock, lambda width: nn.Conv2d(width, 2 * width, 2, 2))


WINDOW = 8


def to_windows(x):
    count, rows, cols, channels = x.shape
    x = x.view(count, rows // WINDOW, WINDOW, cols // WINDOW, WINDOW, channels)
    return x.transpose(2, 3).reshape(-1, WINDOW * WINDOW, channels)


def from_windows(x, count, rows, cols):
    x = x.view(count, rows // WINDOW, cols // WINDOW, WINDOW, WINDOW, x.shape[-1])
    return x.transpose(2, 3).reshape(count, rows, cols, x.shape[-1])


def seam_mask(rows, cols, shift):
    """Keeps apart the pixels that a roll has brought together."""
    zones = torch.zeros(1, rows, cols, 1)
    bands = slice(0, -WINDOW), slice(-WINDOW, -shift), slice(-shift, None)
    for zone, (down, across) in enumerate(itertools.product(bands, bands)):
        zones[:, down, across] = zone
    zones = to_windows(zones)[..., 0]
    apart = zones.unsqueeze(1) - zones.unsqueeze(2)
    return apart.masked_fill(apart != 0, -100.0)


class SwinBlock(nn.Module):
    def __init__(self, width, heads, shift):
        super().__init__()
        self.heads, self.shift = heads, shift
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.project, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.bias = nn.Parameter(torch.randn(heads, WINDOW**2, WINDOW**2))
        self.mlp = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens, rows, cols):
        count, _, width = tokens.shape
        x = self.norms[0](tokens).view(count, rows, cols, width)
        x = to_windows(x.roll((-self.shift, -self.shift), (1, 2)) if self.shift else x)
        parts = self.project(x).reshape(x.shape[0], WINDOW**2, 3, self.heads, -1)
        queries, keys, values = parts.permute(2, 0, 3, 1, 4).unbind()
        scores = queries * queries.shape[-1] ** -0.5 @ keys.transpose(-2, -1) + self.bias
        if self.shift:
            mask = seam_mask(rows, cols, self.shift)
            scores = scores.view(count, mask.shape[0], *self.bias.shape) + mask[None, :, None]
            scores = scores.view(-1, *self.bias.shape)
        x = self.mix((scores.softmax(-1) @ values).transpose(1, 2).reshape(x.shape))
        x = from_windows(x, count, rows, cols)
        x = x.roll((self.shift, self.shift), (1, 2)) if self.shift else x
        tokens = tokens + x.view(count, rows * cols, width)
        return tokens + self.mlp(self.norms[1](tokens))


class SwinIR(nn.Module):
    def __init__(self, width=24):
        super().__init__()
        self.embed, self.mix = spatial(3, width), spatial(width, width)
        self.blocks = nn.ModuleList(SwinBlock(width, 2, shift) for shift in (0, 4, 0, 4))
        self.finish = spatial(width, 3)

    def forward(self, image):
        features = self.embed(image)
        tokens = features.flatten(2).transpose(1, 2)
        for block in self.blocks:
            tokens = block(tokens, *image.shape[2:])
        return image + self.finish(features + self.mix(tokens.transpose(1, 2).view(features.shape)))


class HdrNet(nn.Module):
    """A small copy predicts a bilateral grid of colour matrices, which each pixel slices."""

    def __init__(self, bins=8):
        super().__init__()
        self.bins = bins
        layers = [
            nn.Sequential(nn.Conv2d(inputs, outputs, 3, 2, 1), nn.ReLU())
            for inputs, outputs in itertools.pairwise((3, 8, 16, 32, 64))
        ]
        self.predict = nn.Sequential(*layers, pointwise(64, 12 * bins))
        self.guide = nn.Sequential(pointwise(3, 16), nn.ReLU(), pointwise(16, 1), nn.Tanh())

    def forward(self, image):
        count, _, rows, cols = image.shape
        small = functional.interpolate(image, (256, 256), mode="bilinear")
        grid = self.predict(small).view(count, 12, self.bins, 16, 16)
        ramps = (torch.arange(side) / (side - 1) * 2 - 1 for side in (rows, cols))
        down, across = (
            each.expand(count, 1, -1, -1) for each in torch.meshgrid(*ramps, indexing="ij")
        )
        places = torch.stack([across, down, self.guide(image)], -1)
        matrices = functional.grid_sample(grid, places, align_corners=True).squeeze(2)
        channels = [
            (image * row[:, :3]).sum(1, keepdim=True) + row[:, 3:] for row in matrices.split(4, 1)
        ]
        return image + torch.cat(channels, 1)


class Crnn(nn.Module):
    """Reads a line of text that is 32 pixels high."""

    def __init__(self):
        super().__init__()
        widths, strides = (3, 32, 64, 128, 128), (2, 2, (2, 1), (4, 1))
        self.features = nn.Sequential(
            *(
                nn.Sequential(spatial(*pair), nn.ReLU(), nn.MaxPool2d(stride))
                for pair, stride in zip(itertools.pairwise(widths), strides, strict=True)
            )
        )
        self.context = nn.LSTM(128, 256, 2, bidirectional=True)
        self.classify = nn.Linear(512, 97)

    def forward(self, image):
        columns = self.features(image).squeeze(2).permute(2, 0, 1)
        return self.classify(self.context(columns)[0]).log_softmax(-1)


RESTORERS = {"restormer": restormer, "swinir": SwinIR, "nafnet": nafnet, "hdrnet": HdrNet}
