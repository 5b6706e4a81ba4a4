"""Networks from timm, torchvision and Hugging Face, and their export to ONNX."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import timm
import torch
import transformers
from editing import BiRefNet, Lama, VideoMatting
from harness import CAT
from PIL import Image
from torchvision import models, ops
from torchvision.models.detection import backbone_utils


@dataclass(frozen=True)
class Architecture:
    build: Callable[[], torch.nn.Module]
    # The heights and widths to run. It is exported at the first, and open if there are others.
    sizes: tuple[tuple[int, int], ...] = ((224, 224), (160, 256))
    # Of PyTorch's ONNX exporters, the legacy one alone traces torchvision's detectors, and the
    # other alone has Fourier transforms and deformable convolutions.
    exporters: tuple[str, ...] = ("torchscript", "dynamo")


class Selecting(torch.nn.Module):
    """Turns a model's structured result into a tuple of tensors."""

    def __init__(self, model, select):
        super().__init__()
        self.model = model
        self.select = select

    def forward(self, image):
        return self.select(self.model, image)


def untrained(model):
    """Fresh batch norms do nothing, and let activations vanish. These get real statistics."""
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
            torch.nn.init.uniform_(module.weight, 0.5, 1.5)
            torch.nn.init.uniform_(module.bias, -0.5, 0.5)
    smooth = torch.nn.functional.interpolate(torch.randn(8, 3, 6, 6), size=256, mode="bicubic")
    with torch.no_grad():
        model.train()(smooth + 0.2 * torch.randn_like(smooth))
    return model


def from_timm(name, **settings):
    return lambda: untrained(timm.create_model(name, **settings))


def from_hub(kind, name, *fields, **settings):
    def select(model, image):
        result = model(image, **settings)
        return tuple(result[field] for field in fields)

    return lambda: Selecting(kind.from_pretrained(name), select)


def segmenter(build):
    return lambda: untrained(
        Selecting(build(weights_backbone=None), lambda model, image: model(image)["out"])
    )


def segformer():
    model = transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig())
    return untrained(Selecting(model, lambda model, image: model(image).logits))


def detector_head(build, **settings):
    def select(model, image):
        return tuple(model.head(list(model.backbone(image).values())).values())

    return lambda: untrained(Selecting(build(weights_backbone=None, **settings), select))


def detections_of(model, *fields):
    # These give boxes of sensible sizes, and scores that are far enough apart to have one order.
    for layer, deviation in [
        (model.rpn.head.cls_logits, 0.02),
        (model.rpn.head.bbox_pred, 0.002),
        (model.roi_heads.box_predictor.cls_score, 0.03),
        (model.roi_heads.box_predictor.bbox_pred, 0.01),
    ]:
        torch.nn.init.normal_(layer.weight, std=deviation)

    def select(model, image):
        found = model([image[0]])[0]
        return tuple(found[field] for field in fields)

    return Selecting(model, select)


def faster_rcnn():
    """With its whole post-processing: top-k, suppression and region pooling."""
    model = models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None,
        num_classes=5,
        rpn_post_nms_top_n_test=20,
        box_detections_per_img=10,
        image_mean=[0] * 3,  # The photo is already normalized.
        image_std=[1] * 3,
    )
    untrained(model.backbone)
    return detections_of(model, "boxes", "labels", "scores")


def mask_rcnn():
    """With its whole post-processing, which pastes each mask into the picture."""
    backbone = backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=torch.nn.BatchNorm2d
    )
    model = models.detection.MaskRCNN(
        untrained(backbone),
        num_classes=5,
        min_size=256,
        rpn_post_nms_top_n_test=20,
        box_detections_per_img=5,
        image_mean=[0] * 3,
        image_std=[1] * 3,
    )
    return detections_of(model, "boxes", "labels", "scores", "masks")


def detr_with_suppression():
    def select(model, image):
        result = model(image)
        scores, labels = result.logits[0].softmax(-1)[:, :-1].max(-1)
        boxes = ops.box_convert(result.pred_boxes[0], "cxcywh", "xyxy")
        sure = torch.nonzero(scores > 0.05)[:, 0]
        kept = sure[ops.nms(boxes[sure], scores[sure], 0.5)]
        return result.logits, boxes[kept], labels[kept]

    name = "facebook/detr-resnet-50"
    return Selecting(transformers.DetrForObjectDetection.from_pretrained(name), select)


FIXED = ((224, 224),)

ARCHITECTURES = {
    "resnet18": Architecture(lambda: timm.create_model("resnet18.a1_in1k", pretrained=True)),
    "resnet50": Architecture(lambda: timm.create_model("resnet50.a1_in1k", pretrained=True)),
    "vit_base": Architecture(
        from_hub(transformers.ViTForImageClassification, "google/vit-base-patch16-224", "logits"),
        FIXED,
    ),
    "dinov2_small": Architecture(
        from_hub(transformers.Dinov2Model, "facebook/dinov2-small", "last_hidden_state"),
        ((224, 224), (154, 266)),
    ),
    "detr": Architecture(detr_with_suppression, ((320, 480), (352, 416))),
    "mobilenet_v3": Architecture(lambda: untrained(models.mobilenet_v3_small())),
    "shufflenet_v2": Architecture(lambda: untrained(models.shufflenet_v2_x0_5())),
    "tf_efficientnet": Architecture(from_timm("tf_efficientnet_b0"), FIXED),
    "convnext_v2": Architecture(from_timm("convnextv2_atto")),
    "resnet_group_norm": Architecture(from_timm("resnet50_gn")),
    "mobilevit": Architecture(from_timm("mobilevit_xxs"), ((256, 256),)),
    "swin": Architecture(lambda: models.swin_t(), FIXED),
    "lraspp": Architecture(segmenter(models.segmentation.lraspp_mobilenet_v3_large)),
    "deeplab_v3": Architecture(segmenter(models.segmentation.deeplabv3_mobilenet_v3_large)),
    "segformer": Architecture(segformer),
    "ssdlite": Architecture(
        detector_head(models.detection.ssdlite320_mobilenet_v3_large), ((320, 320), (256, 384))
    ),
    "fcos": Architecture(detector_head(models.detection.fcos_resnet50_fpn, num_classes=5)),
    "faster_rcnn": Architecture(faster_rcnn, ((320, 320), (256, 384)), ("torchscript",)),
    "mask_rcnn": Architecture(mask_rcnn, ((256, 320),), ("torchscript",)),
    "lama": Architecture(lambda: untrained(Lama()), ((256, 256), (184, 240)), ("dynamo",)),
    "birefnet": Architecture(lambda: untrained(BiRefNet()), ((256, 256),), ("dynamo",)),
    "video_matting": Architecture(lambda: untrained(VideoMatting()), ((288, 512), (250, 330))),
}


def photo(height, width):
    pixels = np.asarray(Image.open(CAT).resize((width, height)), np.float32) / 255
    return np.ascontiguousarray(((pixels - 0.45) / 0.225).transpose(2, 0, 1)[None])


def export(architecture, exporter, example, path):
    torch.manual_seed(0)
    model = architecture.build().eval()
    settings = {"dynamo": exporter == "dynamo", "input_names": ["image"]}
    if len(architecture.sizes) > 1 and exporter == "dynamo":
        settings["dynamic_shapes"] = ({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},)
    elif len(architecture.sizes) > 1:
        settings["dynamic_axes"] = {"image": {2: "height", 3: "width"}}
    # An older opset makes the exporter spell out norms and activations.
    if exporter == "torchscript":
        settings["opset_version"] = 16
    torch.onnx.export(model, (torch.from_numpy(example),), path, **settings)
