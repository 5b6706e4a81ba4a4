"""A detector in the style of YOLOv8, from its stem to its decoded boxes."""

import torch
from torch import nn
from torchvision import ops

BINS = 16


def conv(inputs, outputs, taps=1, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )


class C2f(nn.Module):
    """Splits its channels, and joins both halves with the result of every bottleneck."""

    def __init__(self, inputs, outputs, depth=1, shortcut=False):
        super().__init__()
        half = outputs // 2
        self.shortcut = shortcut
        self.first = conv(inputs, outputs)
        self.bottlenecks = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(depth)
        )
        self.last = conv((2 + depth) * half, outputs)

    def forward(self, x):
        parts = list(self.first(x).chunk(2, dim=1))
        for bottleneck in self.bottlenecks:
            y = bottleneck(parts[-1])
            parts.append(parts[-1] + y if self.shortcut else y)
        return self.last(torch.cat(parts, dim=1))


class Sppf(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first = conv(channels, channels // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.last = conv(2 * channels, channels)

    def forward(self, x):
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(self.pool(parts[-1]))
        return self.last(torch.cat(parts, dim=1))


class Head(nn.Module):
    """Gives [batch, 4 + classes, anchors]: each box's centre and size, and then its scores."""

    def __init__(self, channels, classes):
        super().__init__()

        def branches(outputs):
            width = channels[0]
            return nn.ModuleList(
                nn.Sequential(
                    conv(c, width, 3), conv(width, width, 3), nn.Conv2d(width, outputs, 1)
                )
                for c in channels
            )

        self.boxes = branches(4 * BINS)
        self.scores = branches(classes)
        self.register_buffer("distances", torch.arange(float(BINS)).view(1, BINS, 1, 1))

    def forward(self, levels):
        predictions, centres, strides = [], [], []
        for level, (x, box, score) in enumerate(zip(levels, self.boxes, self.scores, strict=True)):
            predictions.append(torch.cat([box(x), score(x)], dim=1).flatten(2))
            rows, cols = (torch.arange(size, dtype=x.dtype) + 0.5 for size in x.shape[2:])
            centres.append(torch.stack(torch.meshgrid(rows, cols, indexing="ij")[::-1]).flatten(1))
            strides.append(torch.full_like(centres[-1][:1], 8 << level))
        joined, centre = torch.cat(predictions, dim=2), torch.cat(centres, dim=1)
        bins, scores = joined[:, : 4 * BINS], joined[:, 4 * BINS :]
        # Distribution focal loss: each side's distance is the mean of a softmax over bins.
        shares = bins.unflatten(1, (4, BINS)).transpose(1, 2).softmax(1)
        before, after = nn.functional.conv2d(shares, self.distances).flatten(1, 2).chunk(2, dim=1)
        corner, far_corner = centre - before, centre + after
        boxes = torch.cat([(corner + far_corner) / 2, far_corner - corner], dim=1)
        return torch.cat([boxes * torch.cat(strides, dim=1), scores.sigmoid()], dim=1)


class Yolo(nn.Module):
    """The defaults are about the size of YOLOv8n."""

    def __init__(self, width=16, classes=80):
        super().__init__()
        c1, c2, c3, c4, c5 = (width << level for level in range(5))

        def stage(inputs, outputs, depth):
            return nn.Sequential(conv(inputs, outputs, 3, 2), C2f(outputs, outputs, depth, True))

        self.fine = nn.Sequential(conv(3, c1, 3, 2), stage(c1, c2, 1), stage(c2, c3, 2))
        self.middle = stage(c3, c4, 2)
        self.coarse = nn.Sequential(stage(c4, c5, 1), Sppf(c5))
        self.upsample = nn.Upsample(scale_factor=2)
        self.top_down = nn.ModuleList([C2f(c5 + c4, c4), C2f(c4 + c3, c3)])
        self.downsample = nn.ModuleList([conv(c3, c3, 3, 2), conv(c4, c4, 3, 2)])
        self.bottom_up = nn.ModuleList([C2f(c3 + c4, c4), C2f(c4 + c5, c5)])
        self.head = Head((c3, c4, c5), classes)

    def forward(self, image):
        p3 = self.fine(image)
        p4 = self.middle(p3)
        p5 = self.coarse(p4)
        p4 = self.top_down[0](torch.cat([self.upsample(p5), p4], dim=1))
        p3 = self.top_down[1](torch.cat([self.upsample(p4), p3], dim=1))
        p4 = self.bottom_up[0](torch.cat([self.downsample[0](p3), p4], dim=1))
        p5 = self.bottom_up[1](torch.cat([self.downsample[1](p4), p5], dim=1))
        return self.head([p3, p4, p5])


class WithSuppression(nn.Module):
    """Gives the boxes, scores and classes of the best detections that do not overlap."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, image):
        found = self.network(image)[0].T
        scores, classes = found[:, 4:].max(1)
        scores, best = scores.topk(300)
        boxes, classes = ops.box_convert(found[best, :4], "cxcywh", "xyxy"), classes[best]
        # Boxes of different classes lie far apart.
        kept = ops.nms(boxes + 4096 * classes[:, None], scores, 0.5)[:100]
        return boxes[kept], scores[kept], classes[kept]
