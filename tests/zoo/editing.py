"""Small networks in the styles of LaMa, BiRefNet and Robust Video Matting."""

import torch
from torch import nn
from torch.nn import functional
from torchvision import models, ops


def unit(inputs, outputs, side=3, **settings):
    settings = {"padding": side // 2, "bias": False} | settings
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, **settings), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def resized_like(x, model, **settings):
    return functional.interpolate(x, model.shape[2:], mode="bilinear", **settings)


class Spectral(nn.Module):
    """A 1x1 convolution on the spectrum, which sees the whole picture."""

    def __init__(self, width):
        super().__init__()
        self.narrow = unit(width, width // 2, 1)
        self.mix = unit(width, width, 1)
        self.widen = nn.Conv2d(width // 2, width, 1, bias=False)

    def forward(self, x):
        x = self.narrow(x)
        spectrum = torch.fft.rfftn(x, dim=(-2, -1), norm="ortho")
        parts = torch.stack([spectrum.real, spectrum.imag], -1).permute(0, 1, 4, 2, 3).flatten(1, 2)
        parts = self.mix(parts).unflatten(1, (-1, 2)).permute(0, 1, 3, 4, 2).contiguous()
        mixed = torch.complex(parts[..., 0], parts[..., 1])
        return self.widen(x + torch.fft.irfftn(mixed, x.shape[-2:], dim=(-2, -1), norm="ortho"))


class FourierConv(nn.Module):
    """The first quarter of the channels is local, and the rest global."""

    def __init__(self, width):
        super().__init__()
        self.sizes = local, wide = [width // 4, width - width // 4]
        self.local_to_local, self.local_to_global, self.global_to_local = (
            nn.Conv2d(inputs, outputs, 3, padding=1, padding_mode="reflect", bias=False)
            for inputs, outputs in ((local, local), (local, wide), (wide, local))
        )
        self.global_to_global = Spectral(wide)
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, self.sizes))

    def forward(self, local, wide):
        sums = (
            self.local_to_local(local) + self.global_to_local(wide),
            self.local_to_global(local) + self.global_to_global(wide),
        )
        return [norm(x).relu() for norm, x in zip(self.norms, sums, strict=True)]


class Lama(nn.Module):
    """It fills the picture's bright parts."""

    def __init__(self, width=16, blocks=3):
        super().__init__()
        widths = [width, 2 * width, 4 * width, 8 * width]
        self.down = nn.Sequential(
            unit(4, width, 7, padding_mode="reflect"),
            *(unit(each, 2 * each, stride=2, padding_mode="reflect") for each in widths[:-1]),
        )
        self.blocks = nn.ModuleList(
            nn.ModuleList(FourierConv(widths[-1]) for _ in range(2)) for _ in range(blocks)
        )
        self.up = nn.Sequential()
        for each in reversed(widths[:-1]):
            self.up.extend(
                [nn.ConvTranspose2d(2 * each, each, 3, 2, 1, 1), nn.BatchNorm2d(each), nn.ReLU()]
            )
        self.head = nn.Conv2d(width, 3, 7, padding=3, padding_mode="reflect")

    def forward(self, image):
        hole = (image[:, :1] > 1).to(image.dtype)
        parts = self.down(torch.cat([image * (1 - hole), hole], 1)).split(
            self.blocks[0][0].sizes, 1
        )
        for first, second in self.blocks:
            parts = [x + change for x, change in zip(parts, second(*first(*parts)), strict=True)]
        return self.head(self.up(torch.cat(parts, 1))).sigmoid()


class Deformable(nn.Module):
    def __init__(self, inputs, outputs, side):
        super().__init__()
        self.offsets = nn.Conv2d(inputs, 2 * side * side, side, padding=side // 2)
        self.gates = nn.Conv2d(inputs, side * side, side, padding=side // 2)
        self.conv = ops.DeformConv2d(inputs, outputs, side, padding=side // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x):
        return self.norm(self.conv(x, self.offsets(x), 2 * self.gates(x).sigmoid())).relu()


class DeformablePyramid(nn.Module):
    def __init__(self, inputs, outputs, width=32, branch=64):
        super().__init__()
        self.narrow = unit(inputs, width)
        self.branches = nn.ModuleList(Deformable(width, branch, side) for side in (1, 3, 7))
        self.context = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Conv2d(width, branch, 1), nn.ReLU()
        )
        self.join = nn.Sequential(unit(4 * branch, width, 1), unit(width, outputs))

    def forward(self, x):
        x = self.narrow(x)
        context = resized_like(self.context(x), x, align_corners=True)
        return self.join(torch.cat([*(branch(x) for branch in self.branches), context], 1))


class BiRefNet(nn.Module):
    """A Swin encoder. Each stage of the decoder also sees the picture itself, cut into patches."""

    def __init__(self, width=24):
        super().__init__()
        widths = [width, 2 * width, 4 * width]
        swin = models.SwinTransformer([4, 4], width, [2, 2, 2], [1, 2, 4], [8, 8])
        self.stages = nn.ModuleList(swin.features[at : at + 2] for at in (0, 2, 4))
        self.patches = nn.ModuleList(unit(3 * side * side, 8, 1) for side in (4, 8, 16))
        self.decoders = nn.ModuleList(DeformablePyramid(each + 8, each // 2) for each in widths)
        self.head = nn.Conv2d(width // 2 + 3, 1, 1)

    def forward(self, image):
        features, x = [], image
        for stage in self.stages:
            x = stage(x)
            features.append(x.permute(0, 3, 1, 2))
        x = None
        for level in (2, 1, 0):
            skip, side = features[level], 4 << level
            x = skip if x is None else skip + resized_like(x, skip, align_corners=True)
            patches = image.unflatten(2, (side, -1)).unflatten(4, (side, -1))
            patches = self.patches[level](patches.permute(0, 1, 2, 4, 3, 5).flatten(1, 3))
            x = self.decoders[level](torch.cat([x, patches], 1))
        return self.head(torch.cat([resized_like(x, image, align_corners=True), image], 1))


class ConvGru(nn.Module):
    """It remembers through half of its channels."""

    def __init__(self, width):
        super().__init__()
        self.gates = nn.Conv2d(width, width, 3, padding=1)
        self.candidate = nn.Conv2d(width, width // 2, 3, padding=1)

    def forward(self, x, state):
        plain, x = x.chunk(2, 1)
        state = torch.zeros_like(x) if state is None else state
        reset, update = self.gates(torch.cat([x, state], 1)).sigmoid().chunk(2, 1)
        state = torch.lerp(state, self.candidate(torch.cat([x, reset * state], 1)).tanh(), update)
        return torch.cat([plain, state], 1), state


class VideoMatting(nn.Module):
    """A recurrent decoder at half size, and a guided filter. Its clip has a mirrored frame."""

    def __init__(self):
        super().__init__()
        features = models.mobilenet_v3_small().features
        self.stages = nn.ModuleList([features[:1], features[1:2], features[2:4], features[4:9]])
        self.lifts = nn.ModuleList(
            [unit(48 + 24 + 3, 40), unit(40 + 16 + 3, 32), unit(32 + 16 + 3, 16)]
        )
        self.memories = nn.ModuleList(map(ConvGru, (48, 40, 32, 16)))
        self.project = nn.Sequential(unit(16 + 3, 16), nn.Conv2d(16, 4, 1))
        self.slope = nn.Sequential(unit(8, 16, 1), nn.Conv2d(16, 4, 1))

    def forward(self, image):
        states = [None] * 4
        return [self.frame(frame, states) for frame in (image, image.flip(3))]

    def frame(self, image, states):
        small = functional.interpolate(image, scale_factor=0.5, mode="bilinear")
        features, pictures = [small], [small]
        for stage in self.stages:
            features.append(stage(features[-1]))
            pictures.append(functional.avg_pool2d(pictures[-1], 2, ceil_mode=True))
        x, states[0] = self.memories[0](features[4], states[0])
        for step, lift in enumerate(self.lifts, 1):
            skip = features[4 - step]
            x = lift(torch.cat([resized_like(x, skip), skip, pictures[4 - step]], 1))
            x, states[step] = self.memories[step](x, states[step])
        return self.refine(
            image, small, self.project(torch.cat([resized_like(x, small), small], 1))
        )

    def refine(self, image, small, coarse):
        def box(x):
            return functional.conv2d(x, x.new_full((4, 1, 3, 3), 1 / 9), padding=1, groups=4)

        fine, guide = (torch.cat([x, x.mean(1, keepdim=True)], 1) for x in (image, small))
        covariance = box(guide * coarse) - box(guide) * box(coarse)
        slope = self.slope(torch.cat([covariance, box(guide * guide) - box(guide) ** 2], 1))
        return resized_like(slope, fine) * fine + resized_like(
            box(coarse) - slope * box(guide), fine
        )
