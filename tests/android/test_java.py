"""Runs the JUnit tests on the real JVM, with its checks of JNI."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from app_fixtures import make_fixtures
from harness import ROOT, Lutra

JARS = Path(os.environ["LUTRA_JARS"])
HERE = Path(__file__).parent
LIBRARY = ROOT / "build/jni/classes"
JNI_WARNING = re.compile(r"(WARNING|FATAL ERROR) in native method|WARNING: JNI")


@pytest.fixture(scope="module")
def fixtures(tmp_path_factory):
    lutra = Lutra(tmp_path_factory.mktemp("java"))
    make_fixtures(lutra)
    with zipfile.ZipFile(lutra.folder / "app.apk", "w") as apk:
        apk.write(lutra.folder / "twice.lutra", "assets/stored.lutra")
        apk.write(lutra.folder / "twice.lutra", "assets/squeezed.lutra", zipfile.ZIP_DEFLATED)
    return lutra.folder


def run_junit(fixtures, folders, tests, *options):
    # Robolectric loads the framework itself, and the other tests must run without it.
    jars = sorted(map(str, JARS.glob("*.jar")))
    path = [str(LIBRARY), str(fixtures / "classes"), *jars]
    sources = [file for folder in folders for file in (HERE / folder).rglob("*.java")]
    strict = ("-Xlint:all,-classfile,-path,-processing,-try", "-Werror")
    subprocess.run(["javac", *strict, "-cp", ":".join(path), "-d", path[1], *sources], check=True)
    if "robolectric" not in folders:
        path = [each for each in path if "android-all" not in each]
    settings = (f"-Djava.library.path={ROOT}/build/jni/lib", f"-Dlutra.fixtures={fixtures}")
    names = [f"ai.lutra.{name}" for name in tests]
    result = subprocess.run(
        [
            "java",
            "-Xcheck:jni",
            *settings,
            *options,
            "-cp",
            ":".join(path),
            "org.junit.runner.JUnitCore",
            *names,
        ],
        cwd=fixtures,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, re.sub(r"\tat (?!ai\.lutra).*\n", "", result.stdout)[-9000:]
    assert re.search(r"OK \([1-9]", result.stdout)
    return result.stdout


@pytest.mark.parametrize("name", sorted(file.stem for file in (HERE / "java").rglob("*Test.java")))
def test_on_the_jvm(fixtures, name):
    # The VM's compiler takes and frees megabytes of the heap that the leak test watches.
    options = ["-Xint"] if name == "LeakTest" else []
    assert not JNI_WARNING.search(run_junit(fixtures, ["java"], [name], *options))


@pytest.mark.skipif(not any(JARS.glob("robolectric-*")), reason="Robolectric does not resolve")
def test_under_robolectric(fixtures):
    offline = (
        "-Drobolectric.offline=true",
        f"-Drobolectric.dependency.dir={JARS}",
        "-Drobolectric.usePreinstrumentedJars=false",
        "--add-opens=java.base/java.io=ALL-UNNAMED",
    )
    output = run_junit(fixtures, ["java", "robolectric"], ["AndroidTest"], *offline)
    # Robolectric's own native code has warnings. The line after one names the method.
    assert not re.search(rf"({JNI_WARNING.pattern}).*\n\s*at ai\.lutra\.Native", output), output
