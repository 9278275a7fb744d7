"""Collects the licences of all that is linked into the library and the command."""

import html
import importlib.metadata
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

LICENCE_FILE = re.compile(r"(licen[sc]e|unlicense|copying|copyright|notice)", re.IGNORECASE)
# The C libraries that crates bring along, where a licence is not at the crate's top.
VENDORED = {"zstd-sys": ["zstd/LICENSE"], "lz4-sys": ["liblz4/lib/LICENSE"]}
RULE = "=" * 100


def output(root: Path, *command: str) -> str:
    return subprocess.check_output(command, cwd=root, text=True)


def crates(root: Path, targets: list[str]) -> Iterator[tuple[str, str]]:
    """Yields a title and a text for each licence file of each crate."""
    tree = ["cargo", "tree", "--locked", "-p", "tungsten-shuffle", "-p", "tungsten-spark", "--prefix", "none"]
    platforms = [f"--target={target}" for target in targets]
    linked = set(re.findall(r"^(\S+) v(\S+)", output(root, *tree, "-e", "normal,no-proc-macro", *platforms), re.M))
    filters = [f"--filter-platform={target}" for target in targets]
    for crate in json.loads(output(root, "cargo", "metadata", "--locked", "--format-version=1", *filters))["packages"]:
        if not crate["source"] or (crate["name"], crate["version"]) not in linked:
            continue
        folder, title = Path(crate["manifest_path"]).parent, f"{crate['name']} {crate['version']} ({crate['license']})"
        files = sorted(file for file in folder.iterdir() if file.is_file() and LICENCE_FILE.match(file.name))
        files += [folder / name for name in VENDORED.get(crate["name"], [])]
        if not files and "Apache-2.0" not in crate["license"]:
            sys.exit(f"{title} has no licence file; name one in VENDORED")
        # Apache-2.0's text names no holder, so our copy of it serves for a crate that was published without one.
        for file in files or [root / "LICENSE-APACHE"]:
            yield title, file.read_text(encoding="utf-8", errors="replace")


def runtimes(root: Path) -> Iterator[tuple[str, str]]:
    """The same for what the compiler and the linker add."""
    page = Path(output(root, "rustc", "--print", "sysroot").strip(), "share/doc/rust/COPYRIGHT-library.html")
    words = html.unescape(re.sub(r"<[^>]*>", "", page.read_text(encoding="utf-8")))
    yield "Rust's standard library", re.sub(r"\n\s*\n", "\n\n", words)
    zig = Path(str(importlib.metadata.distribution("ziglang").locate_file("ziglang")))
    yield "Zig's compiler runtime", (zig / "LICENSE").read_text(encoding="utf-8")
    yield "LLVM's libunwind", (zig / "lib/libunwind/LICENSE.TXT").read_text(encoding="utf-8")


def text(root: Path, targets: list[str]) -> str:
    """Each distinct licence text stands once, under all that use it."""
    users: dict[str, list[str]] = {}
    for title, licence in [*crates(root, targets), *runtimes(root)]:
        users.setdefault(licence.strip(), []).append(title)
    sections = ("\n".join([RULE, *titles, RULE, "", licence, ""]) for licence, titles in users.items())
    return "\n".join(["Tungsten's native library and command contain the following.", "", *sections])
