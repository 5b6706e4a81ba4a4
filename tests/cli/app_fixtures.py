"""The programs and answers that the Java and Objective-C tests read."""

import numpy as np
import onnx
from harness import CASES, UPSCALE, make_model, node, random, read_tensors, run_onnxruntime


def save_tensor(path, array):
    path.write_bytes(np.int64([array.ndim, *array.shape]).tobytes() + array.tobytes())


def add_case(lutra, name, model, image, outputs):
    folder = lutra.folder / "cases" / name
    folder.mkdir(parents=True)
    lutra.succeed("compile", model, "-o", folder / "model.lutra")
    save_tensor(folder / "input", image)
    for index, output in enumerate(outputs):
        save_tensor(folder / f"output_{index}", output)


def make_fixtures(lutra):
    upscale, image = UPSCALE / "upscale.onnx", random(1, 3, 19, 23)
    add_case(
        lutra, "upscale", upscale, image, run_onnxruntime(onnx.load(upscale), {"image": image})
    )
    for case in CASES.glob("models/*"):
        data = case / "test_data_set_0"
        (image,), outputs = read_tensors(data, "input"), read_tensors(data, "output")
        add_case(lutra, case.name, case / "model.onnx", image, outputs)
    pictures = ("--image-input", "0", "--image-output", "0")
    lutra.succeed("compile", upscale, "-o", "enlarge_picture.lutra", *pictures)

    twice = make_model([node("Add", "x x")], {"x": random(2)})
    twice.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    lutra.succeed("compile", lutra.save(twice), "-o", "twice.lutra", "--metadata", "näme=otter 🦦")
    total = make_model([node("Add", "x past")], {"x": random(2), "past": random(2)})
    lutra.succeed("compile", lutra.save(total), "-o", "total.lutra", "--state", "past=y")
    return lutra.folder
