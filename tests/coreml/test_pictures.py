"""With --pixel-buffers, the model itself reads and draws pictures."""

import numpy as np
import pytest
from harness import make_model, node
from packages import compile_packages, compile_whole
from PIL import Image

LEVELS = "mean=0.4,0.5,0.6:std=0.3,0.2,0.25"
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def compile_filter(lutra, compiler, order, *options):
    """The root of a negative number is NaN, which must be drawn black."""
    model = make_model([node("Sqrt", "x")], {"x": np.zeros((1, 3, 6, 8), np.float32)})
    for axis, name in ((2, "height"), (3, "width")):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    images = (
        "--image-input",
        f"0:{LEVELS}:order={order}",
        "--image-output",
        f"0:{LEVELS}:alpha=opaque",
    )
    return compiler(lutra, model, *images, *options)


@pytest.mark.parametrize("order", ["rgb", "bgr"])
@pytest.mark.parametrize(("precision", "levels"), [((), 1), (("--allow-low-precision",), 2)])
def test_a_picture_matches_the_cpu(lutra, order, precision, levels):
    options = ("--shape", "x=1x3x2:9x2:12", "--pixel-buffers", *precision)
    package = compile_filter(lutra, compile_whole, order, *options)
    description = package.spec.description
    given, drawn = description.input[0].type.imageType, description.output[0].type.imageType
    assert (given.colorSpace, drawn.colorSpace) == (given.RGB, drawn.RGB)
    assert given.imageSizeRange.widthRange.upperBound == 12
    assert drawn.imageSizeRange.heightRange.upperBound == -1

    Image.fromarray(PIXELS).save(lutra.folder / "x.png")
    lutra.succeed("run", "p.lutra", "-i", "x.png", "-o", "out")
    expected = np.asarray(Image.open(next(lutra.folder.glob("out/*.png"))))[..., :3]
    (planes,) = package.run({"x": PIXELS.transpose(2, 0, 1)[None]})
    assert (planes == 0).any()
    assert np.abs(planes[0].transpose(1, 2, 0) - expected).max() <= levels


def test_pictures_stay_on_the_cpu_unless_asked_for(lutra):
    report, _ = compile_filter(lutra, compile_packages, "rgb", "--shape", "x=1x3x2:9x2:12")
    assert "only with --pixel-buffers" in report
