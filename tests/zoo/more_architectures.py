"""The networks that only the export from PyTorch is tested on."""

import torch
import transformers
from architectures import FIXED, Architecture, Selecting, from_timm, untrained
from restoration import RESTORERS, Crnn
from torch import nn
from torchvision import models
from yolo import WithSuppression, Yolo


class UNet(nn.Module):
    """It takes any size, by resizing to match each skip connection."""

    def __init__(self, widths=(8, 16, 32)):
        super().__init__()

        def block(inputs, outputs):
            return nn.Sequential(
                nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            )

        self.down = nn.ModuleList(map(block, (3, *widths), widths))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[-2::-1])
        self.up = nn.ModuleList(block(2 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(widths[0], 2, 1)

    def forward(self, x):
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(nn.functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            x, skip = enlarge(x), skips.pop()
            x = nn.functional.pad(x, (0, skip.shape[3] - x.shape[3], 0, skip.shape[2] - x.shape[2]))
            x = block(torch.cat([skip, x], 1))
        return self.head(x)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


def style_transfer():
    def layer(inputs, outputs, kernel, stride=1):
        return nn.Sequential(
            nn.ReflectionPad2d(kernel // 2),
            nn.Conv2d(inputs, outputs, kernel, stride),
            nn.InstanceNorm2d(outputs, affine=True),
            nn.ReLU(),
        )

    return nn.Sequential(
        layer(3, 16, 9),
        layer(16, 32, 3, 2),
        *(Residual(layer(32, 32, 3), layer(32, 32, 3)[:3]) for _ in range(3)),
        nn.Upsample(scale_factor=2),
        layer(32, 16, 3),
        layer(16, 3, 9)[:2],
    )


def super_resolution():
    def layer(outputs):
        return nn.Conv2d(16, outputs, 3, padding="same")

    blocks = (Residual(layer(16), nn.BatchNorm2d(16), nn.PReLU(16), layer(16)) for _ in range(3))
    head = nn.Conv2d(3, 16, 5, padding=2, padding_mode="replicate")
    return untrained(nn.Sequential(head, nn.PReLU(), *blocks, layer(3 * 9), nn.PixelShuffle(3)))


def as_sound(model):
    """It hears the photo's green channel as one long waveform."""
    return Selecting(model, lambda model, image: model(image[:, 1].flatten(1)))


def keyword_spotter():
    def layer(inputs, outputs, kernel, stride=1):
        convolution = nn.Conv1d(inputs, outputs, kernel, stride)
        return nn.Sequential(convolution, nn.BatchNorm1d(outputs), nn.ReLU(), nn.MaxPool1d(4))

    layers = layer(1, 16, 80, 16), layer(16, 32, 3), layer(32, 32, 3)
    head = nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, 35), nn.LogSoftmax(1)
    return as_sound(nn.Sequential(nn.Unflatten(1, (1, -1)), *layers, *head))


def from_config(name, **settings):
    def build():
        kind = getattr(transformers, name)
        model = kind(kind.config_class(**settings))
        return Selecting(model, lambda model, image: model(image)[0])

    return build


def wav2vec2():
    small = {"hidden_size": 64, "num_attention_heads": 4, "intermediate_size": 128}
    config = transformers.Wav2Vec2Config(**small, num_hidden_layers=2, conv_dim=[32] * 7)
    return as_sound(Selecting(transformers.Wav2Vec2ForCTC(config), lambda m, x: m(x).logits))


def from_torchvision(name, **settings):
    return lambda: untrained(models.get_model(name, **settings))


def torchvision_vit():
    model = models.VisionTransformer(224, 32, 2, 4, 64, 128)
    nn.init.normal_(model.heads.head.weight)  # It starts at zero.
    return model


SMALL = {"num_hidden_layers": 2, "hidden_size": 64, "num_attention_heads": 4}

MORE_ARCHITECTURES = {
    "unet": Architecture(lambda: untrained(UNet()), ((64, 96), (75, 51))),
    "style_transfer": Architecture(style_transfer, ((64, 96), (75, 51))),
    "super_resolution": Architecture(super_resolution, ((64, 96), (1, 1))),
    "keyword_spotter": Architecture(keyword_spotter, ((100, 160), (75, 151))),
    "wav2vec2": Architecture(wav2vec2, ((100, 160), (75, 151))),
    "mobilenet_v2": Architecture(from_torchvision("mobilenet_v2")),
    "mnasnet": Architecture(from_torchvision("mnasnet0_5")),
    "squeezenet": Architecture(from_torchvision("squeezenet1_1")),
    "regnet": Architecture(from_torchvision("regnet_y_400mf"), FIXED),
    "googlenet": Architecture(from_torchvision("googlenet", init_weights=True), FIXED),
    "convnext": Architecture(from_torchvision("convnext_tiny"), FIXED),
    "torchvision_vit": Architecture(torchvision_vit, FIXED),
    "mobilenet_v4": Architecture(from_timm("mobilenetv4_conv_small")),
    "ghostnet": Architecture(from_timm("ghostnet_050"), FIXED),
    "efficientvit": Architecture(from_timm("efficientvit_b0"), FIXED),
    "fastvit": Architecture(from_timm("fastvit_t8"), FIXED),
    "edgenext": Architecture(from_timm("edgenext_xx_small"), FIXED),
    "levit": Architecture(from_timm("levit_128s", img_size=256), ((256, 256),)),
    "nfnet": Architecture(from_timm("nf_regnet_b0"), FIXED),
    "swin_v2": Architecture(from_timm("swinv2_tiny_window8_256"), ((256, 256),)),
    "clip_vision": Architecture(from_config("CLIPVisionModel", **SMALL), FIXED),
    "swin2sr": Architecture(
        from_config("Swin2SRForImageSuperResolution", embed_dim=24, depths=[2], num_heads=[2]),
        ((64, 48),),
    ),
    **{name: Architecture(build, ((256, 320),)) for name, build in RESTORERS.items()},
    "crnn": Architecture(Crnn, ((32, 320),)),
    "yolo": Architecture(lambda: WithSuppression(untrained(Yolo())), ((320, 320),)),
}
