"""The files of target/dist, as they are downloaded."""

import platform
import re
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "target/dist"
MACHINES = {"x86_64": "X86-64", "aarch64": "AArch64"}


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


class Files(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        with zipfile.ZipFile(next(DIST.glob("tungsten-spark*.jar"))) as jar:
            jar.extractall(self.folder / "jar")
        for archive in DIST.glob("*.tar.gz"):
            with tarfile.open(archive) as files:
                files.extractall(self.folder, filter="data")

    def command(self, machine):
        return next(self.folder.glob(f"tungsten-*-{machine}/tungsten"))

    def test_every_file_has_its_checksum(self):
        checked = output("sha256sum", "--check", "SHA256SUMS", cwd=DIST)
        self.assertEqual(checked.count(": OK"), len(list(DIST.iterdir())) - 1)

    def test_every_binary_is_for_its_machine_and_needs_only_an_old_glibc(self):
        for machine, name in MACHINES.items():
            library = self.folder / f"jar/dev/tungsten/spark/linux-{machine}/libtungsten_spark.so"
            for binary in (library, self.command(machine)):
                facts = output("readelf", "--file-header", "--dynamic", "--version-info", binary)
                self.assertRegex(facts, f"Machine: .*{name}")
                self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", facts))), 17)
                for needed in re.findall(r"Shared library: \[(.*)\]", facts):
                    self.assertRegex(needed, r"^(lib(c|m|dl|rt|util|pthread)\.so|ld-linux)")

    def test_the_library_names_its_functions_for_profilers_and_has_no_debug_information(self):
        for machine in MACHINES:
            library = self.folder / f"jar/dev/tungsten/spark/linux-{machine}/libtungsten_spark.so"
            facts = output("readelf", "--wide", "--section-headers", "--notes", "--symbols", library)
            self.assertRegex(facts, r"FUNC +LOCAL .*8tungsten7shuffle")
            self.assertIn("Build ID", facts)
            self.assertNotIn(".debug_info", facts)

    def test_the_pom_beside_the_jar_is_the_one_in_it_and_has_the_files_version(self):
        pom = next(DIST.glob("*.pom"))
        self.assertEqual(pom.read_text(), next(self.folder.glob("jar/META-INF/maven/*/*/pom.xml")).read_text())
        self.assertEqual(pom.stem, "tungsten-spark-" + ElementTree.parse(pom).findtext("{*}version"))

    def test_the_notices_come_with_every_binary(self):
        notices = (DIST / "THIRD-PARTY-NOTICES.txt").read_text()
        for name in ("zstd-sys", "Meta Platforms", "Yann Collet", "\njni ", "\nclap ", "Rust's standard library"):
            self.assertIn(name, notices)
        self.assertEqual([file.read_text() for file in self.folder.rglob("THIRD-PARTY-NOTICES.txt")], [notices] * 3)
        for wheel in DIST.glob("*.whl"):
            with zipfile.ZipFile(wheel) as files:
                self.assertIn("licenses/THIRD-PARTY-NOTICES.txt", " ".join(files.namelist()))

    def test_each_machine_reads_what_the_other_packed(self):
        def run(machine, *arguments):
            emulator = [] if machine == platform.machine() else [f"qemu-{machine}", "-L", f"/usr/{machine}-linux-gnu"]
            return output(*emulator, self.command(machine), "--quiet", *arguments, cwd=self.folder)

        rows = [f"{n % 1009},row {n * 7919}" for n in range(100_000)]
        (self.folder / "in.csv").write_text("\n".join(["key,text", *rows, ""]))
        for writer, reader in (MACHINES, reversed(MACHINES)):
            run(writer, "shuffle", "in.csv", "-k", "key", "-n", "7", "--codec", "packed", "--memory", "2m", "-o", writer)
            self.assertEqual(sorted(run(reader, "read", writer).splitlines()[1:]), sorted(rows))
