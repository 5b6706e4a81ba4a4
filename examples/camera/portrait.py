"""Blurs the background of a video, and cuts out its person, with a mask that does not flicker."""

import numpy as np
import scenes
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from training import ANY_SIZE, convolutions, parse_arguments, to_pixels, train

import lutra

SMALL = (72, 128)


def blur(x: Tensor) -> Tensor:
    blurred: Tensor = functional.avg_pool2d(functional.avg_pool2d(x, 7, 1, 3), 7, 1, 3)
    return blurred


class Portrait(nn.Module):
    """`segmenter` is any network from a small picture to the logits of its mask."""

    def __init__(self, segmenter: nn.Module) -> None:
        super().__init__()
        self.segmenter = segmenter
        # The second is the sum of the weights in the first, so that no video fades in.
        self.total, self.weight = nn.Buffer(torch.zeros(1, 1, *SMALL)), nn.Buffer(torch.zeros(()))

    def forward(self, frame: Tensor) -> dict[str, Tensor]:
        small = functional.interpolate(frame, SMALL, mode="bilinear", antialias=True)
        self.total.mul_(0.3).add_(self.segmenter(small).sigmoid())
        self.weight.mul_(0.3).add_(1)
        mask = self.total / self.weight
        # The person is left out of the blur, or they would have a halo.
        behind = blur(small * (1 - mask)) / blur(1 - mask).clamp(min=1e-3)
        mask, behind = (
            functional.interpolate(each, frame.shape[2:], mode="bilinear")
            for each in (mask, behind)
        )
        mask = (3 * mask - 1).clamp(0, 1)
        return {"blurred": behind.lerp(frame, mask), "cutout": torch.cat([frame, mask], 1)}


def loss_of(segmenter: nn.Module) -> Tensor:
    scene = scenes.draw(scenes.clutter(12, *SMALL), scenes.random_faces(12, *SMALL, (10, 18)))
    loss: Tensor = functional.binary_cross_entropy_with_logits(
        segmenter(scene.pictures), scene.masks
    )
    return loss


def main() -> None:
    options = parse_arguments(__doc__, steps=400)
    features = convolutions((3, 16, 32, 32, 32, 32), (2, 2, 1, 1, 1))
    segmenter = nn.Sequential(features, nn.Conv2d(32, 16, 1), nn.PixelShuffle(4))
    train(segmenter, lambda: loss_of(segmenter), options.steps)
    program = lutra.export(
        Portrait(segmenter).eval(),
        torch.rand(1, 3, 180, 320),
        [ANY_SIZE],
        image_inputs=["frame"],
        image_outputs=["blurred", "cutout"],
    )
    program.save(options.folder / "portrait.lutra")

    behind, skin = scenes.clutter(1, 720, 1280), torch.rand(1, 3)
    faces = [torch.tensor([[600 + 5 * time, 260, 140, 0.03 * time]]) for time in range(10)]
    video = [to_pixels(scenes.draw(behind, face, skin).pictures[0]) for face in faces]
    (options.folder / "frames").mkdir(exist_ok=True)
    for time, frame in enumerate(video):
        Image.fromarray(frame).save(options.folder / f"frames/{time}.jpg")

    executor = program.executor()
    for frame in video:
        blurred, cutout = executor(frame)

    truth = scenes.draw(behind, faces[-1]).masks[0, 0].numpy() > 0.5
    print(f"the mask is right for {np.mean((cutout[..., 3] > 127) == truth):.1%} of the pixels")
    on_white = Image.alpha_composite(
        Image.new("RGBA", (1280, 720), "white"), Image.fromarray(cutout)
    )
    strip = np.hstack([video[-1], blurred, np.asarray(on_white)[..., :3]])
    Image.fromarray(strip).reduce(4).save(options.folder / "portrait.jpg")


if __name__ == "__main__":
    main()
