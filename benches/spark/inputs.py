"""Fetches Spark and Comet, and makes the benchmarks' inputs. Each is kept for the next run."""

import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tungsten"
JAR = ROOT / "spark/target/tungsten-spark.jar"
SPARK = "4.3.0"
SPARK_FOR_COMET = "4.1.4"
COMET = "org.apache.datafusion:comet-spark-spark4.1_2.13:1.2.0"
TPCH_GENERATOR = "tpchgen-cli==4.0.0"
TPCDS_GENERATOR = "tpcgen-cli==4.0.0"
QUERIES = f"org.apache.spark:spark-sql_2.13:{SPARK}:jar:tests"
LOG_SETTINGS = f"-Dlog4j2.configurationFile={ROOT}/spark/tools/log4j2.properties"
ENVIRONMENT = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "COMET_LOG_LEVEL": "error"}


def run(*command: object) -> None:
    """Standard output is kept for the tables."""
    subprocess.run([str(word) for word in command], check=True, stdout=sys.stderr, env=ENVIRONMENT)


@cache
def spark_home(version: str) -> Path:
    return Path(subprocess.check_output([ROOT / "spark/tools/spark-home", version], text=True).strip())


@cache
def classes(version: str, folder: str) -> Path:
    """Compiles the Java files of one of the folders here."""
    target = ROOT / f"spark/target/bench-{version}/{folder}"
    # Spark 3.5 also runs on JDK 8.
    options = ["-proc:none", "--release", "8" if version.startswith("3.") else "17"]
    run("javac", *options, "-cp", spark_home(version) / "jars/*", "-d", target, *(HERE / folder).glob("*.java"))
    return target


def java(main_class: str, settings: list[str]) -> list[str]:
    """The command that starts a class of the folder `write`."""
    path = f"{classes(SPARK, 'write')}:{spark_home(SPARK)}/jars/*:{JAR}"
    options = ["-Xms4g", "-Xmx4g", f"@{ROOT}/spark/tools/jvm-options", LOG_SETTINGS]
    return ["java", *options, "-cp", path, *(f"-D{setting}" for setting in settings), main_class]


def maven_jar(artifact: str, jar: Path) -> Path:
    if not jar.exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jar.parent) as fetched:
            run("mvn", "-B", "-q", "dependency:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={fetched}")
            next(Path(fetched).iterdir()).rename(jar)
    return jar


def comet() -> Path:
    return maven_jar(COMET, CACHE / f"{COMET.replace(':', '-')}.jar")


def data(scale: float) -> Path:
    folder = Path(os.environ.get("TUNGSTEN_BENCH_DATA", CACHE / "bench-data"))
    return folder if scale == 1 else folder / f"scale-{scale}"


def queries() -> Path:
    """Spark's own tests hold the queries of TPC-H and TPC-DS."""
    return maven_jar(QUERIES, data(1) / "spark-sql-tests.jar")


def generated(tables: Path, generator: str, *arguments: object) -> Path:
    if not tables.exists():
        tables.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tables.parent) as work:
            run(sys.executable, "-m", "pip", "install", "-q", "--target", f"{work}/tool", generator)
            run(f"{work}/tool/bin/{generator.partition('==')[0]}", *arguments, "--output-dir", f"{work}/tables")
            Path(work, "tables").rename(tables)
    return tables


def tpch(scale: float) -> Path:
    """A folder with TPC-H's tables as Parquet files, of 1 GB at scale 1."""
    return generated(data(scale) / "tpch", TPCH_GENERATOR, "parquet", "-s", scale)


def tpcds(scale: float) -> Path:
    """A folder with TPC-DS's tables as Parquet files, of 5 GB at scale 1."""
    options = ["-s", 5 * scale, "--row-group-bytes", "64MB"]
    return generated(data(scale) / "tpcds", TPCDS_GENERATOR, "tpcds", "parquet", *options)


def rows(name: str, scale: float) -> Path:
    """One of the files of MakeRows.java."""
    folder = data(scale)
    if not any(folder.glob(f"{name}-*.rows")):
        lineitem = tpch(scale) / "lineitem.parquet"
        with tempfile.TemporaryDirectory(dir=folder) as work:
            run(*java("MakeRows", []), lineitem, scale, work)
            for file in Path(work).iterdir():
                file.rename(folder / file.name)
    return next(folder.glob(f"{name}-*.rows"))
