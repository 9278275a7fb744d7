"""Fills target/dist with the jar, its POM, and each machine's wheel and archive of the command. Run `make dist`."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import notices

ROOT = Path(__file__).resolve().parent.parent
CARGO_OUTPUT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
DIST = ROOT / "target/dist"
PACKAGE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
VERSION = PACKAGE["version"]
MACHINES = ("x86_64", "aarch64")
OLDEST_GLIBC = "2.17"
LIBRARY = "libtungsten_spark.so"
# Zig's linker gives no build ID unasked, and `perf record` keeps a copy only of a file that has one.
BUILD_ID = ("--config", 'build.rustflags = ["-Clink-arg=-Wl,--build-id=sha1"]')

WHEEL_METADATA = f"""\
Metadata-Version: 2.4
Name: {PACKAGE["name"]}
Version: {VERSION}
Summary: {PACKAGE["description"]}
License-Expression: {PACKAGE["license"]}
Requires-Python: >=3.9
Description-Content-Type: text/markdown

"""


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True, cwd=ROOT)


def target(machine: str) -> str:
    return f"{machine}-unknown-linux-gnu"


def built(machine: str, name: str) -> Path:
    return CARGO_OUTPUT / target(machine) / "portable" / "stripped" / name


def compile_for(machine: str) -> None:
    """Zig's linker can aim at another machine and at an older glibc than the builder's."""
    run("rustup", "--quiet", "target", "add", target(machine))
    packages = ["-p", "tungsten-shuffle", "-p", "tungsten-spark"]
    aim = f"{target(machine)}.{OLDEST_GLIBC}"
    run("cargo-zigbuild", "zigbuild", "--locked", "--profile", "portable", "--target", aim, *packages, *BUILD_ID)
    strip(built(machine, "tungsten"), "--strip-all")
    # Profilers need the names of the library's functions.
    strip(built(machine, LIBRARY), "--strip-debug")


def strip(output: Path, option: str) -> None:
    """Makes `output` from Cargo's file in the folder above. LLVM's objcopy reads the binaries of every machine."""
    run("rustup", "--quiet", "component", "add", "llvm-tools")
    libraries = Path(subprocess.check_output(["rustc", "--print", "target-libdir"], text=True, cwd=ROOT).strip())
    output.parent.mkdir(exist_ok=True)
    run(libraries.parent / "bin/llvm-objcopy", option, output.parent.parent / output.name, output)


def copy(file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(file, folder)


def write_licences(folder: Path, third_party: str) -> None:
    for licence in ROOT.glob("LICENSE-*"):
        copy(licence, folder)
    (folder / "THIRD-PARTY-NOTICES.txt").write_text(third_party, encoding="utf-8")


def make_jar(work: Path, third_party: str) -> Path:
    for machine in MACHINES:
        copy(built(machine, LIBRARY), work / f"native/linux-{machine}")
    write_licences(work / "licences", third_party)
    run("mvn", "-B", "-q", "-f", "spark/pom.xml", f"-Dtungsten.output={work}", "package")
    return work / "tungsten-spark.jar"


def make_archive(machine: str, work: Path, third_party: str, output: Path) -> None:
    name = f"tungsten-{VERSION}-linux-{machine}"
    copy(built(machine, "tungsten"), work / name)
    copy(ROOT / "docs/command.md", work / name)
    copy(ROOT / "docs/advise.md", work / name)
    write_licences(work / name, third_party)
    shutil.make_archive(str(output / name), "gztar", work, name, owner="root", group="root")


def make_wheel(machine: str, work: Path, jar: Path, third_party: str, output: Path) -> None:
    name, root = f"tungsten_shuffle-{VERSION}", work / f"wheel-{machine}"
    shutil.copytree(ROOT / "python", root, ignore=shutil.ignore_patterns("__pycache__"))
    copy(jar, root / "tungsten_shuffle")
    copy(built(machine, "tungsten"), root / f"{name}.data/scripts")
    info = root / f"{name}.dist-info"
    write_licences(info / "licenses", third_party)
    (info / "METADATA").write_bytes(WHEEL_METADATA.encode() + (ROOT / "README.md").read_bytes())
    tags = "".join(f"Tag: py3-none-{linux}_{machine}\n" for linux in ("manylinux_2_17", "manylinux2014"))
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}")
    run(sys.executable, "-m", "wheel", "pack", root, "--dest-dir", output)


def write_checksums(folder: Path) -> None:
    lines = [f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in sorted(folder.iterdir())]
    (folder / "SHA256SUMS").write_text("".join(lines))


def main() -> None:
    for machine in MACHINES:
        compile_for(machine)
    third_party = notices.text(ROOT, [target(machine) for machine in MACHINES])
    with tempfile.TemporaryDirectory(dir=DIST.parent) as folder:
        work, output = Path(folder), Path(folder, "dist")
        write_licences(output, third_party)
        jar = make_jar(work / "jar", third_party)
        shutil.copy(jar, output / f"tungsten-spark-{VERSION}.jar")
        shutil.copy(ROOT / "spark/pom.xml", output / f"tungsten-spark-{VERSION}.pom")
        for machine in MACHINES:
            make_archive(machine, work, third_party, output)
            make_wheel(machine, work, jar, third_party, output)
        write_checksums(output)
        shutil.rmtree(DIST, ignore_errors=True)
        output.rename(DIST)
    print((DIST / "SHA256SUMS").read_text(), end="")


if __name__ == "__main__":
    main()
