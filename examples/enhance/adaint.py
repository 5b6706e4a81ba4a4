"""AdaInt in PyTorch, on Lutra's lookup operator. As a script, it exports a checkpoint."""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn

import lutra
from lutra.ops import ailut_transform

FEATURES = 512


def backbone() -> nn.Sequential:
    """Describes a photo of 256x256 pixels in 512 numbers."""
    blocks: list[nn.Module] = []
    for inputs, outputs in [(3, 16), (16, 32), (32, 64), (64, 128), (128, 128)]:
        norm = [nn.InstanceNorm2d(outputs, affine=True)] if len(blocks) < 4 else []
        blocks.append(nn.Sequential(nn.Conv2d(inputs, outputs, 3, 2, 1), nn.LeakyReLU(0.2), *norm))
    return nn.Sequential(*blocks, nn.Dropout(), nn.AdaptiveAvgPool2d(2), nn.Flatten())


class AdaInt(nn.Module):
    """Its parameters have the names of the released checkpoints'. Untrained, it changes little."""

    def __init__(self, size: int = 33, tables: int = 3) -> None:
        super().__init__()
        self.size = size
        self.backbone = backbone()
        mixer = nn.Linear(FEATURES, tables)
        bank = nn.Linear(tables, 3 * size**3, bias=False)
        intervals = nn.Linear(FEATURES, 3 * (size - 1))
        self.lut_generator = nn.ModuleDict({"weights_generator": mixer, "basis_luts_bank": bank})
        self.adaint = nn.ModuleDict({"intervals_generator": intervals})

        blue, green, red = torch.meshgrid([torch.linspace(0, 1, size)] * 3, indexing="ij")
        with torch.no_grad():
            for parameter in (mixer.weight, bank.weight, *intervals.parameters()):
                parameter.zero_()
            mixer.bias.fill_(1)
            bank.weight[:, 0] = torch.stack([red, green, blue]).flatten()

    def forward(self, image: Tensor) -> Tensor:
        features = self.backbone(nn.functional.interpolate(image, 256, mode="bilinear"))
        mix = self.lut_generator["weights_generator"](features)
        table = self.lut_generator["basis_luts_bank"](mix).unflatten(1, (3, *[self.size] * 3))
        widths = self.adaint["intervals_generator"](features).unflatten(1, (3, -1)).softmax(-1)
        return ailut_transform(image, table, nn.functional.pad(widths.cumsum(-1), (1, 0)))


def export(model: AdaInt, images: bool = True) -> lutra.Program:
    """For photos of any size, taken and given as pictures or as float tensors."""
    sides = {2: torch.export.Dim("height", min=1), 3: torch.export.Dim("width", min=1)}
    return lutra.export(
        model.eval(),
        (torch.rand(1, 3, 480, 720),),
        {"image": sides},
        rename={"output": "enhanced"},
        image_inputs=["image"] if images else [],
        image_outputs=["enhanced"] if images else [],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("program", type=Path)
    options = parser.parse_args()
    model = AdaInt()
    checkpoint = torch.load(options.checkpoint, map_location="cpu", weights_only=True)
    model.load_state_dict(checkpoint["state_dict"])
    export(model).save(options.program)


if __name__ == "__main__":
    main()
