"""Trains the demo's 2x super-resolution network and exports it as ONNX.

The training photos ship with scikit-image and are public domain or CC0. The demo's
photo is not among them. Needs the packages in requirements.txt beside this file.
"""

import argparse
from pathlib import Path

import numpy as np
import skimage.color
import skimage.data
import skimage.io
import torch
from torch import Tensor, nn
from torch.nn import functional

HERE = Path(__file__).parent
COLOUR_PHOTOS = ("astronaut", "coffee", "rocket", "hubble_deep_field", "immunohistochemistry")
GREY_PHOTOS = ("camera", "brick", "grass", "gravel")
PATCH_SIZE = 64
BATCH_SIZE = 16


def enlarge(image: Tensor) -> Tensor:
    enlarged: Tensor = functional.interpolate(image, scale_factor=2.0, mode="bilinear")
    return enlarged


def shrink(image: Tensor) -> Tensor:
    shrunk: Tensor = functional.avg_pool2d(image, 2)
    return shrunk


class Upscaler(nn.Module):
    """Predicts the detail that bilinear enlargement misses."""

    def __init__(self, channels: int = 32, depth: int = 5) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs in [3] + [channels] * depth:
            layers += [nn.Conv2d(inputs, channels, 3, padding=1), nn.PReLU(channels)]
        layers += [nn.Conv2d(channels, 12, 3, padding=1), nn.PixelShuffle(2)]
        self.detail = nn.Sequential(*layers)

    def forward(self, image: Tensor) -> Tensor:
        result: Tensor = self.detail(image - 0.5) + enlarge(image)
        return result


def to_tensor(pixels: np.ndarray) -> Tensor:
    return torch.tensor(pixels).permute(2, 0, 1).float() / 255


def training_photos() -> list[Tensor]:
    colour = [getattr(skimage.data, name)() for name in COLOUR_PHOTOS]
    grey = [skimage.color.gray2rgb(getattr(skimage.data, name)()) for name in GREY_PHOTOS]
    return [to_tensor(pixels) for pixels in colour + colour + grey]


def random_patch(photos: list[Tensor], random: np.random.Generator) -> Tensor:
    photo = photos[random.integers(len(photos))]
    top, left = (random.integers(size - PATCH_SIZE) for size in photo.shape[1:])
    patch = photo[random.permutation(3), top : top + PATCH_SIZE, left : left + PATCH_SIZE]
    patch = patch.rot90(int(random.integers(4)), (1, 2))
    return patch.flip(2) if random.integers(2) else patch


def train(steps: int) -> Upscaler:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    photos = training_photos()
    model = Upscaler()
    optimizer = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-3, total_steps=steps)
    for step in range(steps):
        target = torch.stack([random_patch(photos, random) for _ in range(BATCH_SIZE)])
        loss = functional.l1_loss(model(shrink(target)), target)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step}: L1 loss {loss.item():.4f}", flush=True)
    model.eval()
    return model


def psnr(image: Tensor, truth: Tensor) -> float:
    return float(-10 * torch.log10(functional.mse_loss(image.clamp(0, 1), truth)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10000)
    parser.add_argument("--output", type=Path, default=HERE / "upscale.onnx")
    options = parser.parse_args()

    model = train(options.steps)
    truth = to_tensor(skimage.io.imread(HERE.parent / "cat.png"))[None]
    small = shrink(truth)
    with torch.no_grad():
        print(f"bilinear {psnr(enlarge(small), truth):.2f} dB")
        print(f"network  {psnr(model(small), truth):.2f} dB")
    torch.onnx.export(
        model,
        (small,),
        str(options.output),
        input_names=["image"],
        output_names=["enlarged"],
        dynamic_axes={"image": {2: "height", 3: "width"}},
        opset_version=18,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
