"""Runs the fuzzers from their seeds and past findings, and prints what each did.

With --runs, each starts afresh with a fixed seed. With --seconds, each goes on from the inputs that
it has kept in the build folder. A new finding is left there too, and fails the run.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/sanitize"
FOLDER = BUILD / "fuzz"
SEEDS = FOLDER / "seeds"
LONGEST_INPUTS = {
    "program": 40_000,
    "onnx": 8_000,
    "tflite": 8_000,
    "payload": 20_000,
    "image": 300,
    "cube": 4_000,
    "metadata": 4_000,
    "npy": 1_000,
    "cache": 300,
    "vulkan": 40_000,
}


def make_seeds() -> None:
    shutil.rmtree(SEEDS, ignore_errors=True)
    for target in LONGEST_INPUTS:
        (SEEDS / target).mkdir(parents=True)
    subprocess.run([BUILD / "bin/make_seeds", SEEDS], check=True)
    shutil.copytree(SEEDS / "program", SEEDS / "vulkan", dirs_exist_ok=True)
    for model in Path(os.environ["LUTRA_ONNX_TESTS"]).glob("**/node/*/model.onnx"):
        if model.stat().st_size <= LONGEST_INPUTS["onnx"]:
            shutil.copy(model, SEEDS / "onnx" / model.parent.name)
    subprocess.run([sys.executable, ROOT / "tests/cli/fuzz_seeds.py", SEEDS], check=True)
    look = (ROOT / "examples/grade/dusk.cube").read_text()
    shaper = "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE 0 2\nLUT_3D_SIZE 2\n" + "0 .5 1e0\n" * 10
    curve = 'TITLE "a"\r\nDOMAIN_MIN 0 0 -1\r\nDOMAIN_MAX 1 2 3\r\nLUT_1D_SIZE 2\r\n0 0 0\r\n1 1 1'
    video = "LUT_IN_VIDEO_RANGE\nLUT_OUT_VIDEO_RANGE\nVENDOR thing 1\n" + shaper
    for index, text in enumerate([look, shaper, curve, video]):
        for encoding in ("utf-8-sig", "utf-16"):
            (SEEDS / f"cube/{index}.{encoding}").write_bytes(text.encode(encoding))
    exif = Image.Exif()
    exif.update({Base.Copyright: "Ann", IFD.Exif: {Base.DateTimeOriginal: "2020:01:01 10:00:00"}})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    xmp = b'<RDF><Description CreateDate="2020-01-01"><rights>Ann</rights></Description></RDF>'
    for index, part in enumerate([exif.tobytes().removeprefix(b"Exif\0\0"), profile, xmp]):
        (SEEDS / f"metadata/{index}").write_bytes(part)
    for index, dtype in enumerate(["<f4", ">f2", "u1", ">i4", "<i8", "?"]):
        array = np.ones((2, 3, 1, 2)[: index % 5], dtype)
        np.save(SEEDS / f"npy/{index}", array.T if index % 2 else array)


def fuzz(target: str, seconds: int | None, runs: int | None) -> bool:
    corpus = FOLDER / ("corpus" if seconds else "brief") / target
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    given = [SEEDS / target, *(ROOT / "tests/fuzz/findings").glob(target)]
    options = [f"-max_total_time={seconds}"] if seconds else [f"-runs={runs}", "-seed=1"]
    options += [f"-max_len={LONGEST_INPUTS[target]}", "-timeout=20", "-print_final_stats=1"]
    command = [BUILD / f"bin/{target}_fuzzer", corpus, *given, *options]
    command.append(f"-artifact_prefix={FOLDER}/{target}-")
    # The caches sync each write, which on a disk would take most of the time.
    env = os.environ | {"TMPDIR": "/dev/shm"}
    if target == "vulkan":
        # Its loader would unload lavapipe, and what its globals point to would then look leaked.
        env["LD_PRELOAD"] = "libvulkan_lvp.so"
        env["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/fuzz/lavapipe.supp"
        command.append("-detect_leaks=0")  # After each input. The check at exit remains.
    with (FOLDER / f"{target}.log").open("w+", errors="replace") as file:
        result = subprocess.run(list(map(str, command)), stdout=file, stderr=file, env=env)
        file.seek(0)
        log = file.read()
    done = re.search(r"DONE +cov: (\d+).*Done (\d+) runs in (\d+)", log, re.DOTALL)
    if result.returncode != 0 or not done:
        print(f"{target} failed:\n{log[-6000:]}", flush=True)
        return False
    edges, executions, taken = map(int, done.groups())
    print(f"{target}: {executions:,} executions in {taken} s reach {edges:,} edges", flush=True)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(LONGEST_INPUTS))
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--seconds", type=int)
    length.add_argument("--runs", type=int)
    options = parser.parse_args()
    for target in options.targets:
        if target not in LONGEST_INPUTS:
            parser.error(f"'{target}' is not one of {', '.join(LONGEST_INPUTS)}")
    make_seeds()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passes = list(
            pool.map(lambda each: fuzz(each, options.seconds, options.runs), options.targets)
        )
    sys.exit(0 if all(passes) else 1)


if __name__ == "__main__":
    main()
