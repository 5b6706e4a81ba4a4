"""Removes the noise from a 12 MP photo, in 128 MiB."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from training import parse_arguments, train

import lutra

NOISE = 20 / 255


class Block(nn.Module):
    """It attends between channels, as Restormer does, so every pixel depends on the whole photo."""

    def __init__(self, width: int) -> None:
        super().__init__()
        depthwise = nn.Conv2d(3 * width, 3 * width, 3, padding=1, groups=3 * width)
        self.project = nn.Sequential(nn.Conv2d(width, 3 * width, 1), depthwise)
        self.mix = nn.Sequential(nn.GELU(), nn.Conv2d(width, width, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        queries, keys, values = (part.flatten(2) for part in self.project(x).chunk(3, 1))
        scores = functional.normalize(queries, dim=-1) @ functional.normalize(keys, dim=-1).mT
        result: Tensor = x + self.mix((scores.softmax(-1) @ values + values).view(x.shape))
        return result


class Denoiser(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.noise = nn.Sequential(
            nn.PixelUnshuffle(2),
            nn.Conv2d(12, width, 3, padding=1),
            Block(width),
            Block(width),
            nn.Conv2d(width, 12, 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, photo: Tensor) -> Tensor:
        result: Tensor = photo - 0.1 * self.noise(4 * photo - 2)
        return result


def loss_of(model: Denoiser, photo: Tensor) -> Tensor:
    corners = (torch.rand(16, 2) * (torch.tensor(photo.shape[1:]) - 48)).long()
    clean = torch.stack([photo[torch.randperm(3), y : y + 48, x : x + 48] for y, x in corners])
    loss: Tensor = functional.l1_loss(model(clean + NOISE * torch.randn_like(clean)), clean)
    return loss


def main() -> None:
    options = parse_arguments(__doc__, steps=500)
    cat = Image.open(Path(__file__).parents[1] / "cat.png").convert("RGB")
    model, samples = Denoiser(), torch.tensor(np.asarray(cat)).permute(2, 0, 1) / 255
    train(model, lambda: loss_of(model, samples), options.steps)
    program = lutra.export(
        model,
        torch.rand(1, 3, 64, 96),
        [{2: 2 * torch.export.Dim("rows"), 3: 2 * torch.export.Dim("cols")}],
        image_inputs={"photo": {"fit": "pad", "multiple": 2}},
        image_outputs=["output"],
    )
    program.save(options.folder / "restore.lutra")

    clean = np.tile(np.asarray(cat), (11, 9, 1))[:3023, :4031]
    noise = np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    noisy = (clean + 255 * NOISE * noise).round().clip(0, 255).astype(np.uint8)

    executor = program.executor(memory_budget=128 << 20)
    restored = executor(noisy)

    for name, pixels in (("before", noisy), ("after", restored)):
        error = np.mean(np.square(pixels.astype(np.float32) - clean))
        print(f"{name}: {10 * np.log10(255**2 / error):.1f} dB")
    print(f"in {executor.plan(noisy).working_bytes / 2**20:.0f} MiB")
    strip = np.hstack([each[:300, :450] for each in (noisy, restored)])
    Image.fromarray(strip).save(options.folder / "restore.jpg", quality=85)


if __name__ == "__main__":
    main()
