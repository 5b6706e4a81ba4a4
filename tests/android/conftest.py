import zipfile

import pytest
from app_fixtures import make_fixtures
from harness import Lutra, make_model, node, random
from jvm import HERE, JARS, LIBRARY, compile_java

# It takes minutes, so it runs only when it is named.
collect_ignore = ["test_gradle.py"]


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    """A folder of programs, and of an APK that holds some."""
    lutra = Lutra(tmp_path_factory.mktemp("java"))
    make_fixtures(lutra)
    shift = make_model([node("Add", "x w")], {"x": random(1)}, {"w": random(100) * 0 + 5})
    lutra.succeed(
        "compile", lutra.save(shift), "-o", "shift.lutra", "--weights-file", "five.weights"
    )
    with zipfile.ZipFile(lutra.folder / "app.apk", "w") as apk:
        apk.write(lutra.folder / "twice.lutra", "assets/stored.lutra")
        apk.write(lutra.folder / "twice.lutra", "assets/squeezed.lutra", zipfile.ZIP_DEFLATED)
        apk.write(lutra.folder / "shift.lutra", "assets/shift.lutra")
        apk.write(lutra.folder / "five.weights", "assets/five.weights")
    return lutra.folder


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    """The class path of the library, the tests in Java, and the stand-in for CameraX."""
    target = tmp_path_factory.mktemp("classes")
    # The other stand-ins need AndroidX, and only the sample that Gradle builds uses them.
    camerax = [*(HERE / "camerax").rglob("Image*.java"), *(HERE / "camerax").rglob("UseCase.java")]
    sources = [*(HERE / "java").rglob("*.java"), *camerax]
    if any(JARS.glob("robolectric-*")):
        sources += (HERE / "robolectric").rglob("*.java")
    compile_java(sources, [LIBRARY, f"{JARS}/*"], target)
    return [LIBRARY, target]
