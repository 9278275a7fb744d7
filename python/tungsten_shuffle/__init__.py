"""Tungsten for PySpark: `configure(SparkSession.builder).getOrCreate()`."""

import os
import warnings
from pathlib import Path
from typing import Any, TypeVar

from . import _launch
from ._reasons import explain, report

__all__ = ["configure", "explain", "jar_path", "report"]

_Builder = TypeVar("_Builder")
_PLUGIN = "dev.tungsten.spark.TungstenPlugin"
_MANAGER = "dev.tungsten.spark.TungstenShuffleManager"


def jar_path() -> str:
    """The plug-in's jar, which has the native library for x86-64 and for aarch64."""
    return str(Path(__file__).resolve().with_name("tungsten-spark.jar"))


def configure(builder: _Builder) -> _Builder:
    """Turns Tungsten on in a `SparkSession.builder`, and returns it.

    Call it after your own `config` calls. It adds to the jars, class paths and plug-ins that those, `spark-submit` and
    `spark-defaults.conf` give, and keeps a shuffle manager or a `spark.tungsten.codec` that they set.

    On Spark 3.5, executors on other machines need the jar at `jar_path()`, or on a class path of yours.
    """
    import pyspark

    untyped: Any = builder
    options: dict[str, str] = untyped._options
    if "spark.remote" in options or "SPARK_REMOTE" in os.environ:
        warnings.warn("Tungsten is not turned on: with Spark Connect, install it on the server", stacklevel=2)
        return builder
    if pyspark.SparkContext._active_spark_context:
        if _PLUGIN not in pyspark.SparkContext._active_spark_context.getConf().get("spark.plugins", ""):
            warnings.warn("Tungsten is not turned on: stop the running Spark session first", stacklevel=2)
        return builder

    jvm = _launch.running_jvm()
    launched = _launch.settings_of(jvm) if jvm else _launch.coming_settings()
    known = launched | options
    settings = _settings(known, is_spark_3=pyspark.__version__.startswith("3."))
    if jvm:
        _launch.add_to_driver(jvm, jar_path())
    elif "spark.jars.packages" in known or "PYSPARK_SUBMIT_ARGS" in os.environ:
        # The launcher prefers its own flags to a builder's settings, so the jar must be among them.
        _launch.submit_with_jars(_joined(",", launched.get("spark.jars", ""), settings["spark.jars"]))
        if "spark.jars" not in options:
            # The launcher adds the packages' jars to this setting, and a builder's value would replace them.
            del settings["spark.jars"]
    for key, value in settings.items():
        untyped.config(key, value)
    return builder


def _joined(separator: str, theirs: str, ours: str) -> str:
    """Two lists as one, without repeats."""
    entries = (entry.strip() for entry in f"{theirs}{separator}{ours}".split(separator))
    return separator.join(dict.fromkeys(filter(None, entries)))


def _settings(known: dict[str, str], is_spark_3: bool) -> dict[str, str]:
    jar = jar_path()
    settings = {"spark.tungsten.codec": known.get("spark.tungsten.codec", "packed")}

    def extend(key: str, separator: str, ours: str) -> None:
        settings[key] = _joined(separator, known.get(key) or "", ours)

    extend("spark.plugins", ",", _PLUGIN)
    extend("spark.jars", ",", Path(jar).as_uri())
    extend("spark.driver.extraClassPath", os.pathsep, jar)
    if is_spark_3:
        # Executors of Spark 3 make their shuffle manager before they fetch jars or start plug-ins.
        extend("spark.executor.extraClassPath", os.pathsep, jar)
        settings["spark.shuffle.manager"] = known.get("spark.shuffle.manager", _MANAGER)
    return settings
