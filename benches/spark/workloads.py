"""The jobs of each table, as requests to job_server.py."""

import re
from pathlib import Path
from typing import Any

Job = dict[str, Any]

BROADCAST_THRESHOLD = "spark.sql.autoBroadcastJoinThreshold"
TPCDS = "4 7 11 14a 16 23a 28 38 47 51 59 64 67 72 75 78 82 93 95 97"
# No code is tuned on these, so they show whether a gain on the first twenty carries over.
TPCDS_HELD_OUT = "1 5 10 13 17 19 22 25 29 31 35 40 50 54 57 65 74 80 87 94"

# Comet leaves alone a shuffle that comes straight after Spark's scan, so there every side filters first. All rows pass.
FILTERED_ITEMS = "(SELECT * FROM lineitem WHERE l_orderkey IS NOT NULL)"


def whole_jobs(items: str = "lineitem") -> dict[str, Job]:
    queries = {
        "Repartition into 200": f"SELECT /*+ REPARTITION(200, l_partkey) */ * FROM {items}",
        "Repartition into 2,000": f"SELECT /*+ REPARTITION(2000, l_partkey) */ * FROM {items}",
        "Join": "SELECT * FROM lineitem JOIN orders ON l_orderkey = o_orderkey",
        "Order by": f"SELECT * FROM {items} ORDER BY l_shipdate, l_orderkey, l_linenumber",
        "Group by": "SELECT l_partkey, l_shipdate, count(*), max(l_extendedprice) FROM lineitem GROUP BY 1, 2",
        "Window": "SELECT *, row_number() OVER (PARTITION BY l_partkey ORDER BY l_orderkey, l_linenumber)"
        f" FROM {items}",
    }
    return {name: {"sql": query} for name, query in queries.items()}


def beside_comet() -> dict[str, Job]:
    jobs = whole_jobs(FILTERED_ITEMS)
    del jobs["Repartition into 2,000"], jobs["Order by"]
    # Each UDF gives the first word of a comment. The rows that it has seen are then joined and grouped.
    for language, udf in (("Scala", "jvm_first_word"), ("Python", "python_first_word")):
        orders = f"(SELECT o_orderkey, o_custkey, {udf}(o_comment) AS word FROM orders)"
        jobs[f"{language} UDF, join and group by"] = {
            "sql": "SELECT o_custkey, word, count(*), max(l_extendedprice)"
            f" FROM lineitem JOIN {orders} ON l_orderkey = o_orderkey GROUP BY 1, 2"
        }
    return jobs


def pipelines() -> dict[str, Job]:
    queries = re.findall(r"^-- (\w+):.*\n([^;]+);", Path(__file__).with_name("pipelines.sql").read_text(), re.M)
    return {name: {"sql": query, "settings": {}} for name, query in queries}


def tpch(queries: Path) -> dict[str, Job]:
    # The threshold is a hundredth of the default, so that 1 GB is planned as 100 GB would be.
    common = {"jar": str(queries), "settings": {BROADCAST_THRESHOLD: "100k"}}
    return {f"q{number}": {"file": f"tpch/q{number}.sql", **common} for number in range(1, 23)}


def tpcds(queries: Path, numbers: str) -> dict[str, Job]:
    # At this scale one query divides by a count of zero. Several have ties in their ORDER BY.
    common = {"jar": str(queries), "settings": {"spark.sql.ansi.enabled": "false"}, "has_ties": True}
    return {f"ds{number}": {"file": f"tpcds/q{number}.sql", **common} for number in numbers.split()}


def sorts(scale: float) -> dict[str, Job]:
    """Two tasks generate rows, sort them and hash them with their positions. No two keys are equal."""
    keys = {
        "A long key": ["xxhash64(id)"],
        "A string key": ["hex(xxhash64(id))"],
        "Three mixed keys": ["int(id % 100)", "string(id % 1009)", "xxhash64(id)"],
    }
    jobs: dict[str, Job] = {}
    for name, expressions in keys.items():
        columns = ", ".join(f"{expression} AS key{at}" for at, expression in enumerate(expressions))
        order = ", ".join(f"key{at}" for at in range(len(expressions)))
        rows = f"SELECT {columns}, id FROM range(0, {int(10_000_000 * scale)}, 1, 2)"
        numbered = "SELECT *, monotonically_increasing_id() FROM ({})".format
        jobs[name] = {"sql": numbered(f"{rows} SORT BY {order}"), "without": numbered(rows)}
    return jobs


def exchanges(scale: float) -> dict[str, Job]:
    tasks = max(2, int(2000 * scale))
    small = f"SELECT id % 1009 AS key, id FROM range(0, {tasks * 100}, 1, {tasks})"
    return {
        "`repartition(200)` with no key": {"sql": "SELECT /*+ REPARTITION(200) */ * FROM lineitem"},
        f"{tasks:,} tasks of 100 rows: group by": {"sql": f"SELECT key, count(*), max(id) FROM ({small}) GROUP BY 1"},
        f"{tasks:,} tasks of 100 rows: sort": {"sql": f"{small} SORT BY key DESC"},
    }


def few_groups() -> dict[str, Job]:
    measures = "SELECT l_returnflag, l_linestatus, count(*), sum(l_linenumber), max(l_shipdate)"
    return {
        "Four groups of a scan": {"sql": f"{measures} FROM lineitem GROUP BY 1, 2"},
        "Four groups of a join": {
            "sql": f"{measures} FROM lineitem JOIN orders ON l_orderkey = o_orderkey GROUP BY 1, 2"
        },
    }


def rdds(scale: float) -> dict[str, Job]:
    words, many, objects = (int(count * scale) for count in (10_000_000, 5_000_000, 2_000_000))
    calls = {
        f"Word count, vocabulary of {many:,}": ["wordCount", words, many, True],
        "Word count, vocabulary of 1,000": ["wordCount", words, 1000, True],
        f"Word count in the Java API, vocabulary of {many:,}": ["wordCount", words, many, False],
        "`groupByKey` on Java-serialized objects": ["groupByKey", objects],
        "`sortByKey` on Java-serialized objects": ["sortByKey", objects],
    }
    return {name: {"java": ["RddJobs", *call]} for name, call in calls.items()}


def mllib(scale: float) -> dict[str, Job]:
    methods = {"ALS": "als", "k-means": "kMeans", "`CountVectorizer`": "countVectorizer"}
    return {name: {"java": ["MlJobs", method, int(500_000 * scale)]} for name, method in methods.items()}
