"""Merges into a table, and prints its totals and what Tungsten took: table_job.py FORMAT [KEY=VALUE ...]."""

import json
import sys

import tungsten_shuffle
from pyspark.sql import SparkSession

builder = SparkSession.builder.config(map=dict(setting.split("=", 1) for setting in sys.argv[2:]))
with tungsten_shuffle.configure(builder).getOrCreate() as spark:
    rows = "SELECT id, id % 3 AS part, {} AS value FROM range({}, {}, 1, 2)".format
    spark.sql(f"CREATE TABLE t USING {sys.argv[1]} PARTITIONED BY (part) AS {rows(1, 0, 3000)}")
    spark.sql(
        f"MERGE INTO t USING ({rows(10, 1500, 6000)}) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    totals = spark.sql("SELECT part, sum(value) FROM t GROUP BY 1 ORDER BY 1").collect()
    facts = {"rows": list(map(list, totals)), **tungsten_shuffle.report(spark)}
print(json.dumps(facts))
