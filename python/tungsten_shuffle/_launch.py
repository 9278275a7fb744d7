"""What the driver's JVM was started with, or will be. A builder's setting replaces these, so it must repeat them."""

import argparse
import os
import re
import shlex
from pathlib import Path
from typing import Any

# The view of a JVM that Py4J gives, which has no static type.
Jvm = Any

_FLAGS = {
    "--jars": "spark.jars",
    "--packages": "spark.jars.packages",
    "--driver-class-path": "spark.driver.extraClassPath",
}


def running_jvm() -> Jvm:
    """The JVM of `spark-submit` or of an earlier session, or None."""
    from pyspark import SparkContext

    if "PYSPARK_GATEWAY_PORT" in os.environ:
        SparkContext._ensure_initialized()
    return SparkContext._jvm


def settings_of(jvm: Jvm) -> dict[str, str]:
    return {pair._1(): pair._2() for pair in jvm.org.apache.spark.SparkConf().getAll()}


def add_to_driver(jvm: Jvm, jar: str) -> None:
    """Spark's launcher gives its threads a class loader that can be added to."""
    jvm.java.lang.Thread.currentThread().getContextClassLoader().addURL(jvm.java.io.File(jar).toURI().toURL())


def coming_settings() -> dict[str, str]:
    """The settings that PySpark's launcher will find in PYSPARK_SUBMIT_ARGS and in the file of defaults."""
    from pyspark.find_spark_home import _find_spark_home

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--conf", "-c", action="append", default=[])
    parser.add_argument("--properties-file")
    parser.add_argument("--extra-properties-file", action="append", default=[])
    parser.add_argument("--load-spark-defaults", action="store_true")
    for flag, key in _FLAGS.items():
        parser.add_argument(flag, dest=key)
    given = vars(parser.parse_known_args(_submit_arguments())[0])

    folder = os.environ.get("SPARK_CONF_DIR") or Path(_find_spark_home(), "conf")
    files = [given["properties_file"], *given["extra_properties_file"]]
    if given["load_spark_defaults"] or not given["properties_file"]:
        files.insert(0, Path(folder, "spark-defaults.conf"))
    settings = {key: value for file in files if file for key, value in _properties(Path(file)).items()}
    settings |= dict(setting.partition("=")[::2] for setting in given["conf"])
    return settings | {key: given[key] for key in _FLAGS.values() if given[key]}


def submit_with_jars(jars: str) -> None:
    *flags, program = _submit_arguments()
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*flags, "--jars", jars, program])


def _submit_arguments() -> list[str]:
    return shlex.split(os.environ.get("PYSPARK_SUBMIT_ARGS") or "pyspark-shell")


def _properties(file: Path) -> dict[str, str]:
    """Reads Java's properties format, in which a backslash continues a line or escapes a character."""
    text = re.sub(r"\\\r?\n[ \t]*", "", file.read_text(errors="replace")) if file.is_file() else ""
    pairs = re.findall(r"^[ \t]*(spark\.[^\s=:]+)[ \t]*[=:]?(.*)$", text, re.MULTILINE)
    return {key: re.sub(r"\\(.)", r"\1", value.strip()) for key, value in pairs}
