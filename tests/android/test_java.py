"""The Java package: on a JVM with no Android, CameraX or Kotlin, and under Robolectric."""

import re

import pytest
from jvm import HERE, JARS, JNI_WARNING, LIBRARY, jars, run_junit

OPTIONS = {
    # The VM's compiler takes and frees megabytes of the heap that the leak test watches.
    "LeakTest": ["-Xint"],
    # Android counts direct buffers against a heap of a few hundred megabytes.
    "HeapTest": ["-Xmx64m", "-XX:MaxDirectMemorySize=32m"],
}
ENVIRONMENTS = {"OldHeapTest": {"LUTRA_TEST_API_LEVEL": "26"}}


@pytest.mark.parametrize("name", sorted(file.stem for file in (HERE / "java").rglob("*Test.java")))
def test_on_the_jvm(fixtures, classes, name):
    path = [*classes, *jars("hamcrest-core"), JARS / "junit-4.13.2.jar"]
    options, environment = OPTIONS.get(name, []), ENVIRONMENTS.get(name)
    output = run_junit(fixtures, path, [name], *options, environment=environment)
    assert not JNI_WARNING.search(output), output


@pytest.mark.skipif(not any(JARS.glob("robolectric-*")), reason="Robolectric does not resolve")
def test_under_robolectric(fixtures, classes):
    offline = (
        "-Drobolectric.offline=true",
        f"-Drobolectric.dependency.dir={JARS}",
        "-Drobolectric.usePreinstrumentedJars=false",
        "--add-opens=java.base/java.io=ALL-UNNAMED",
    )
    path = [*classes, *sorted(JARS.glob("*.jar"))]
    environment = {"LD_LIBRARY_PATH": str(LIBRARY.with_name("android"))}
    tests = ["AndroidTest", "BitmapTest"]
    output = run_junit(fixtures, path, tests, *offline, environment=environment)
    # Robolectric's own native code has warnings. The line after one names the method.
    assert not re.search(rf"({JNI_WARNING.pattern}).*\n\s*at ai\.lutra\.Native", output), output
