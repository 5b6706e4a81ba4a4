"""Apps outside the checkout, which take Lutra in each of the ways that it offers."""

import os
import re
import shlex
import shutil
import tarfile

import onnx
import pytest
from apps import HERE, assert_runs, build, call
from harness import ROOT, UPSCALE, Lutra

RELEASE = ROOT / "build/release"
MODEL = UPSCALE / "upscale.onnx"


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    lutra = Lutra(tmp_path_factory.mktemp("program"))
    lutra.compile(MODEL)
    return lambda app, env=None: assert_runs(
        [app], lutra.folder / "p.lutra", onnx.load(MODEL), 21, env
    )


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", RELEASE, "--prefix", prefix)
    return prefix


def consume(folder, language, library, *options, env=None):
    source = shutil.copytree(HERE / "consumer", folder / "source")
    return build(
        source,
        folder / "build",
        f"-DLANGUAGE={language}",
        f"-DLIBRARY={library}",
        *options,
        env=env,
    )


@pytest.mark.parametrize("language", ["C", "CXX"])
@pytest.mark.parametrize("library", ["lutra::lutra", "lutra::shared"])
def test_from_the_installed_package(tmp_path, installed, check, language, library):
    app = consume(tmp_path, language, library, f"-DCMAKE_PREFIX_PATH={installed}")
    check(app)
    assert ("liblutra.so" in call("readelf", "--dynamic", app)) == (library == "lutra::shared")
    # It asked for no backend.
    assert "vulkan" not in call("nm", "--demangle", "--defined-only", app)


@pytest.mark.parametrize("linking", ["--shared", "--static"])
def test_by_pkg_config(tmp_path, installed, check, linking):
    prefix = shutil.copytree(installed, tmp_path / "moved")
    (libraries,) = {file.parent for file in prefix.rglob("liblutra.*")}
    (libraries / ("liblutra.a" if linking == "--shared" else "liblutra.so")).unlink()
    env = os.environ | {
        "PKG_CONFIG_PATH": f"{libraries}/pkgconfig",
        "LD_LIBRARY_PATH": str(libraries),
    }
    flags = shlex.split(call("pkgconf", "--cflags", "--libs", linking, "lutra", env=env))
    strict = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror")
    call("cc", *strict, HERE / "consumer/app.c", *flags, "-o", tmp_path / "app")
    check(tmp_path / "app", env)


def test_from_the_archive(tmp_path, check):
    # With Ninja, CPack builds nothing first.
    call("cpack", "--config", RELEASE / "CPackConfig.cmake", "-B", tmp_path)
    (file,) = tmp_path.glob("*.tar.gz")
    with tarfile.open(file) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    (prefix,) = (tmp_path / "unpacked").iterdir()
    check(consume(tmp_path, "CXX", "lutra::lutra", f"-DCMAKE_PREFIX_PATH={prefix}"))


def test_from_a_git_address_with_no_host_dependency(tmp_path, check):
    repository = shutil.copytree(
        ROOT, tmp_path / "lutra", ignore=shutil.ignore_patterns("build", ".*")
    )
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for command in ("init --initial-branch=main", "add --all", "commit --message=test"):
        call(*git, *command.split())
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("Protobuf", "PNG", "fmt")]
    options = (
        f"-DREPOSITORY=file://{repository}",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DLUTRA_VULKAN=OFF",
        "-DLUTRA_XNNPACK=OFF",
    )
    env = os.environ | {"CCACHE_BASEDIR": str(tmp_path)}
    check(consume(tmp_path, "CXX", "lutra::lutra", *options, *absent, env=env))


def exported(library):
    listing = call("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library)
    return listing.splitlines()


def test_the_shared_library_exports_only_what_the_headers_declare():
    headers = "".join(file.read_text() for file in (ROOT / "include/lutra").iterdir())
    symbols = exported(RELEASE / "lib/liblutra.so")
    assert {name for name in symbols if "::" not in name} == set(
        re.findall(r"\b(lutra_\w+)\(", headers)
    )
    for symbol in symbols:
        path = re.sub(r"<.*?>(?=::)|\[abi:\w+]", "", symbol.partition("(")[0])
        assert re.fullmatch(r"lutra[\w:~=]+", path), symbol
        assert all(re.search(rf"\b{name}\b", headers) for name in re.findall(r"\w+", path)), symbol


def test_the_c_symbols_are_the_frozen_ones():
    symbols = [name for name in exported(RELEASE / "lib/liblutra.so") if "::" not in name]
    assert sorted(symbols) == (ROOT / "tests/frozen/c_symbols.txt").read_text().split()


def test_the_shared_library_exports_all_the_public_functions():
    listing = call(
        "nm", "--defined-only", "--extern-only", "--demangle", RELEASE / "lib/liblutra.a"
    )
    public = r" T (lutra::(?:ColorTable|Executor|GraphNode|Program|Status|Subgraph)::.*)"
    defined = {name for name in re.findall(public, listing) if "::State" not in name}
    assert len(defined) > 30
    assert defined <= set(exported(RELEASE / "lib/liblutra.so"))
