"""One side of a table of jobs: job_server.py SPARK_HOME TABLES_FOLDER [KEY=VALUE ...].

Each line of standard input is a job of workloads.py. It runs once, and is answered with one line of JSON.
"""

import hashlib
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from workloads import BROADCAST_THRESHOLD, Job

# PySpark is imported from the Spark home that is asked for, so its types are not known here.
Session = Any
DataFrame = Any

DEFAULTS = {
    "spark.master": "local[2]",
    "spark.driver.memory": "4g",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "WARN",
    # The digest ignores order, so this rule would drop an ORDER BY and its shuffle.
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.EliminateSorts",
}


def start(home: Path, tables: Path, settings: dict[str, str]) -> Session:
    os.environ.update(SPARK_HOME=str(home), PYSPARK_PYTHON=sys.executable)
    sys.path[:0] = [str(home.parent), *map(str, home.glob("python/lib/py4j-*.zip"))]
    sql = importlib.import_module("pyspark.sql")
    spark = sql.SparkSession.builder.config(map=DEFAULTS | settings).getOrCreate()
    for table in tables.glob("*.parquet"):
        # Spark's text of TPC-DS 30 has the name that this column had in an earlier version of the standard.
        rows = spark.read.parquet(str(table)).withColumnRenamed("c_last_review_date_sk", "c_last_review_date")
        rows.createOrReplaceTempView(table.stem)
    spark.udf.registerJavaFunction("jvm_first_word", "FirstWord", "string")
    first_word = sql.functions.udf(lambda text: text.strip().partition(" ")[0], "string", useArrow=False)
    spark.udf.register("python_first_word", first_word)
    return spark


def plan(spark: Session, job: Job) -> DataFrame:
    """Builds a fresh plan each time, so that no shuffle is reused."""
    for key, value in job.get("settings", {BROADCAST_THRESHOLD: "-1"}).items():
        spark.conf.set(key, value)
    if "file" in job:
        with ZipFile(job["jar"]) as queries:
            return spark.sql(queries.read(job["file"]).decode())
    # The rows' hashes are summed as two halves, which is exact and needs no decimal.
    hashes = f"SELECT xxhash64(*) AS hash FROM ({job['sql']})"
    return spark.sql(f"SELECT count(*), sum(hash >> 32), sum(hash & 4294967295) FROM ({hashes})")


def without_ties(rows: list[tuple[object, ...]]) -> list[str]:
    """Drops what depends on the order of rows: the order of ties, and the last digits of floating sums."""
    return sorted(repr([f"{value:.6g}" if isinstance(value, float) else value for value in row]) for row in rows)


def measure(spark: Session, run: Callable[[], Any], describe: Callable[[Any], object] = repr) -> dict[str, Any]:
    tally = spark._jvm.Tally(spark._jsc.sc())
    began_at, began = time.time(), time.perf_counter()
    result = run()
    seconds = time.perf_counter() - began
    digest = hashlib.sha1(str(describe(result)).encode()).hexdigest()
    return {"seconds": seconds, "began_at": began_at, "digest": digest, **json.loads(tally.finish())}


def answer(spark: Session, job: Job) -> dict[str, Any]:
    if "java" in job:
        name, method, *arguments = job["java"]
        call = getattr(getattr(spark._jvm, name), method)
        return measure(spark, lambda: call(spark._jsparkSession, *arguments)) | {"plan": ""}
    query = plan(spark, job)
    result = measure(spark, query.collect, without_ties if job.get("has_ties") else repr)
    result["plan"] = query._jdf.queryExecution().executedPlan().toString()
    if "without" in job:
        # An operator's own time is the job's, less that of the same job without it.
        rest = measure(spark, plan(spark, {"sql": job["without"]}).collect)
        result["operator_seconds"] = result["seconds"] - rest["seconds"]
    return result


def main() -> None:
    home, tables, *settings = sys.argv[1:]
    began = time.perf_counter()
    with start(Path(home), Path(tables), dict(setting.split("=", 1) for setting in settings)) as spark:
        start_seconds = time.perf_counter() - began
        for line in sys.stdin:
            result = answer(spark, json.loads(line))
            result |= {"app": spark.sparkContext.applicationId, "with_start_seconds": start_seconds + result["seconds"]}
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
