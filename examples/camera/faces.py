"""Finds faces, crops each upright from the full frame, and finds its eyes and mouth."""

import scenes
import torch
import torchvision
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn import functional
from training import ANY_SIZE, convolutions, parse_arguments, to_pixels, train

import lutra

ROWS, COLS, CELL, CROP = 96, 128, 8, 48
# A crop reaches this many radii from a face's centre.
REACH = 1.3


def crop(frames: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the crops, and the maps from their coordinates to the frame's pixels."""
    x, y, radius, angle = faces.unbind(1)
    cos, sin = REACH * radius * angle.cos(), REACH * radius * angle.sin()
    to_frame = torch.stack([cos, -sin, x, sin, cos, y], 1).view(-1, 2, 3)
    theta = torch.stack([to_frame[:, 0] / frames.shape[3], to_frame[:, 1] / frames.shape[2]], 1)
    theta = 2 * theta - torch.tensor([0.0, 0.0, 1.0])
    grid = functional.affine_grid(theta, [faces.shape[0], 3, CROP, CROP], align_corners=False)
    batch = frames.expand(faces.shape[0], -1, -1, -1)
    return functional.grid_sample(batch, grid, align_corners=False), to_frame


class Faces(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        features = convolutions((3, 16, 24, 32, 32, 32), (2, 2, 2, 1, 1))
        self.detector = nn.Sequential(features, nn.Conv2d(32, 5, 1))
        features = convolutions((3, 16, 24, 32), (2, 2, 2))
        self.marker = nn.Sequential(features, nn.Flatten(), nn.Linear(32 * 6 * 6, 6))

    def detect(self, small: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's logit, and its face in the pixels of `small`."""
        cells = self.detector(small).flatten(2).mT
        centres = torch.cartesian_prod(torch.arange(ROWS // CELL), torch.arange(COLS // CELL)) + 0.5
        places = CELL * (centres.flip(1) + cells[..., 1:3])
        return cells[..., 0], torch.cat([places, CELL * cells[..., 3:4].exp(), cells[..., 4:]], -1)

    def mark(self, frames: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
        crops, to_frame = crop(frames, faces)
        points = self.marker(crops).view(-1, 3, 2)
        return crops, points @ to_frame[:, :, :2].mT + to_frame[:, None, :, 2]

    def forward(self, frame: Tensor) -> dict[str, Tensor]:
        small = functional.interpolate(frame, (ROWS, COLS), mode="bilinear", antialias=True)
        logits, faces = (each[0] for each in self.detect(small))
        logits, faces = logits[logits > 0], faces[logits > 0]
        boxes = torch.cat([faces[:, :2] - faces[:, 2:3], faces[:, :2] + faces[:, 2:3]], 1)
        x, y, radius, angle = faces[torchvision.ops.nms(boxes, logits, 0.2)].unbind(1)
        across, down = frame.shape[3] / COLS, frame.shape[2] / ROWS
        faces = torch.stack([x * across, y * down, radius * across, angle], 1)
        crops, landmarks = self.mark(frame, faces)
        return {"faces": faces, "landmarks": landmarks, "crops": crops}


def loss_of(model: Faces) -> Tensor:
    faces = scenes.random_faces(16, ROWS, COLS, (8, 16))
    scene = scenes.draw(scenes.clutter(16, ROWS, COLS), faces)
    logits, found = model.detect(scene.pictures)
    cells = torch.cartesian_prod(torch.arange(ROWS // CELL), torch.arange(COLS // CELL)).flip(1)
    is_near = (CELL * (cells + 0.5) - faces[:, None, :2]).norm(dim=-1) < 0.8 * CELL
    misses = (found - faces[:, None]).abs() / torch.tensor([CELL, CELL, CELL, 1])
    rough = faces + torch.randn(16, 4) * torch.tensor([0.8, 0.8, 0.6, 0.1])
    landmarks = model.mark(scene.pictures, rough)[1]
    doubt = functional.binary_cross_entropy_with_logits(logits, is_near.float())
    loss: Tensor = 10 * doubt + misses[is_near].mean() + (landmarks - scene.landmarks).abs().mean()
    return loss


def main() -> None:
    options = parse_arguments(__doc__, steps=500)
    model = Faces()
    train(model, lambda: loss_of(model), options.steps)
    program = lutra.export(model, torch.rand(1, 3, 240, 320), [ANY_SIZE], image_inputs=["frame"])
    program.save(options.folder / "faces.lutra")

    scene = scenes.clutter(1, 768, 1024)
    people = torch.tensor([[210, 330, 95, -0.5], [540, 230, 75, 0.1], [830, 400, 110, 0.6]])
    for face in people:
        scene = scenes.draw(scene, face[None]).pictures
    frame = to_pixels(scene[0])

    faces, landmarks, crops = program(frame)

    print(f"found {len(faces)} of {len(people)} faces")
    picture = Image.fromarray(frame)
    pen = ImageDraw.Draw(picture)
    for index, (points, upright) in enumerate(zip(landmarks, crops, strict=True)):
        pen.polygon(points.flatten().tolist(), outline="white", width=5)
        inset = Image.fromarray(to_pixels(torch.from_numpy(upright))).resize((144, 144))
        picture.paste(inset, (8 + 152 * index, 616))
    picture.reduce(2).save(options.folder / "faces.jpg")


if __name__ == "__main__":
    main()
