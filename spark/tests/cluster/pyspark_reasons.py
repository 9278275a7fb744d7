"""Run by plain Python, where PySpark's console shows only warnings: pyspark_reasons.py JAR."""

import sys

import tungsten_shuffle
from pyspark.sql import SparkSession

builder = SparkSession.builder.master("local[2]").config("spark.jars", sys.argv[1])
builder.config("spark.plugins", "dev.tungsten.spark.TungstenPlugin").config("spark.tungsten.log.level", "INFO")
with builder.getOrCreate() as spark:
    frame = spark.sql("SELECT first(make_interval(0, int(id))) IS NULL FROM range(0, 9, 1, 2) GROUP BY id % 2")
    frame.collect()
    print(tungsten_shuffle.explain(frame))
    report = tungsten_shuffle.report(spark)
    assert type(report["leftToSpark"]) is dict and report["setup"].startswith("Tungsten"), report
    print("reported:", report["leftToSpark"]["aggregates: first holds the type interval"], report["sorts"])
