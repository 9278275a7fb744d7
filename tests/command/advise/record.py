"""Records stock.gz and tungsten.gz beside this file: record.py JAR, with PySpark on the path.

Both are the event log of the same small queries. What `advise` does not read is dropped, paths and hosts among it.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

QUERIES = {
    "sums": "SELECT k, sum(id), stddev(id) FROM t GROUP BY k",
    "no keys": "SELECT count(*), max(id) FROM t",
    "lists": "SELECT k, collect_list(id), percentile(id, 0.5) FROM t GROUP BY k",
    "strings": "SELECT k, max(s) FROM t GROUP BY k",
    "join": "SELECT max(a.id + b.k) FROM t a JOIN t b ON a.id = b.id + 1",
    "hash join": "SELECT /*+ SHUFFLE_HASH(a) */ max(a.id + b.k) FROM t a JOIN t b ON a.id = b.id + 1",
    "broadcast join": "SELECT /*+ BROADCAST(b) */ max(a.k + b.k) FROM t a JOIN t b ON a.id = b.id AND b.id < 10",
    "window": "SELECT lag(id) OVER w, sum(decimal(id)) OVER w FROM t WINDOW w AS (PARTITION BY k ORDER BY id)",
    "deviations": "SELECT sum(id) OVER w, stddev(id) OVER w FROM t WINDOW w AS (PARTITION BY k)",
    "latest": "SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY id DESC) n FROM t) WHERE n = 1",
    "top ten": "SELECT * FROM t ORDER BY s LIMIT 10",
    "collated": "SELECT * FROM t SORT BY s COLLATE UTF8_LCASE",
    "round robin": "SELECT /*+ REPARTITION(3) */ * FROM t",
}
SETTINGS = {
    "spark.master": "local[2]",
    "spark.app.name": "nightly",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}
DROPPED = {
    *("Details", "details", "modifiedConfigs", "metadata", "RDD Info", "Host", "User", "jobTags"),
    *("Hadoop Properties", "System Properties", "Metrics Properties", "Classpath Entries", "JVM Information"),
    *("Task Executor Metrics", "Updated Blocks", "Push Based Shuffle", "Driver Logs"),
}
KEPT_SETTINGS = ("spark.master", "spark.plugins", "spark.shuffle.manager", "spark.tungsten.", "spark.job.description")


def is_kept(key: str) -> bool:
    is_setting = key.startswith(("spark.", "callSite.", "__"))
    return key.startswith((*KEPT_SETTINGS, "spark.sql.execution.id")) if is_setting else key not in DROPPED


def cleaned(fields: dict[str, Any]) -> dict[str, Any]:
    if "physicalPlanDescription" in fields:
        fields["physicalPlanDescription"] = "".join(fields["physicalPlanDescription"].partition("\n== Tungsten ==")[1:])
    return {key: value for key, value in fields.items() if is_kept(key)}


def run(folder: Path, has_tungsten: bool) -> None:
    settings = {
        **SETTINGS,
        "spark.driver.extraClassPath": sys.argv[1],
        "spark.eventLog.dir": str(folder),
        "spark.plugins": "dev.tungsten.spark.TungstenPlugin" if has_tungsten else "",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        describe = spark.sparkContext.setJobDescription
        describe("write")
        spark.range(0, 1000, 1, 2).selectExpr("id", "id % 10 k", "string(id) s").write.parquet(f"{folder}/t")
        spark.read.parquet(f"{folder}/t").createOrReplaceTempView("t")
        for description, query in QUERIES.items():
            describe(description)
            spark.sql(query).collect()
        cached = spark.sql("SELECT id % 500, sum(k) FROM t GROUP BY 1").cache()
        for description in ("fill the cache", "read the cache"):
            describe(description)
            cached.select("*").collect()


def main() -> None:
    for name in ("stock", "tungsten"):
        with tempfile.TemporaryDirectory() as folder:
            run(Path(folder), name == "tungsten")
            [log] = Path(folder).glob("local-*")
            events = [json.loads(line, object_hook=cleaned) for line in log.read_text().splitlines()]
            kept = [event for event in events if not event["Event"].endswith(("TaskStart", "BlockManagerAdded"))]
            text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in kept)
            text = text.replace(folder, "").replace(f"{Path(__file__).resolve().parent}/", "")
            Path(__file__).with_name(f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main()
