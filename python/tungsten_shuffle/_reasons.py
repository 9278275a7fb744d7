"""What Tungsten takes and what it leaves to Spark, as the driver's JVM tells it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from py4j.java_gateway import JavaClass
    from pyspark.sql import DataFrame, SparkSession


def explain(frame: "DataFrame") -> str:
    """A line for each node of a frame's plan: whether it is Tungsten's, and if not, why.

    It does not run the query. The plan is final once the frame itself has been collected.
    """
    return str(_plug_in(frame.sparkSession).explain(frame._jdf))


def report(spark: "SparkSession") -> dict[str, Any]:
    """The driver's summary so far: `setup`, a count under the name of each gauge, and `leftToSpark`."""
    summary = dict(_plug_in(spark).report(spark._jsparkSession))
    return summary | {"leftToSpark": dict(summary["leftToSpark"])}


def _plug_in(spark: "SparkSession") -> "JavaClass":
    from py4j.java_gateway import JavaClass

    jvm = getattr(spark, "_jvm", None)
    if jvm is None:
        raise RuntimeError("with Spark Connect, Tungsten's reasons are in the server's UI and log")
    # Py4J takes the name of a class that it cannot load for that of a package.
    found = jvm.dev.tungsten.spark.Tungsten
    if not isinstance(found, JavaClass):
        raise RuntimeError("this session lacks Tungsten's jar: pass its builder through tungsten_shuffle.configure")
    return found
