"""A PySpark job for test_wheel.py: job.py [KEY=VALUE ...]. It prints one line of JSON about itself."""

import json
import sys

import tungsten_shuffle
from pyspark.sql import SparkSession

builder = SparkSession.builder.config(map=dict(setting.split("=", 1) for setting in sys.argv[1:]))
with tungsten_shuffle.configure(tungsten_shuffle.configure(builder)).getOrCreate() as spark:
    query = spark.sql("SELECT id % 3 AS k, sum(id) FROM range(0, 3000, 1, 2) GROUP BY k SORT BY 2 DESC")
    facts = {
        "rows": sorted(map(list, query.collect())),
        "plan": query._jdf.queryExecution().executedPlan().toString(),
        "jars": spark._jsc.sc().listJars().toString(),
        "settings": dict(spark.sparkContext.getConf().getAll()),
    }
print(json.dumps(facts))
