"""Times whole Spark SQL jobs on Spark's own shuffle, on Tungsten's, and on Apache DataFusion Comet.

    python3 benches/spark_jobs.py TPCH_FOLDER [--rounds 3]

The folder holds TPC-H's lineitem.parquet and orders.parquet. It needs `make jar`, and fetches Spark and Comet.
Each side is one long-lived JVM. They take turns, and every side must give stock Spark's result.
"""

import argparse
import math
import os
import statistics
import subprocess
from contextlib import ExitStack
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SPARK = "4.1.4"
COMET = ("org.apache.datafusion", "comet-spark-spark4.1_2.13", "1.2.0")

# Comet leaves alone a shuffle that comes straight after Spark's scan, so every side filters first. All rows pass.
ITEMS = "(SELECT * FROM lineitem WHERE l_orderkey IS NOT NULL)"
JOBS = {
    "repartition": f"SELECT /*+ REPARTITION(200, l_partkey) */ * FROM {ITEMS}",
    "join": "SELECT * FROM lineitem JOIN orders ON l_orderkey = o_orderkey",
    "group by": "SELECT l_partkey, l_shipdate, count(*), max(l_extendedprice) FROM lineitem GROUP BY 1, 2",
    "window": f"SELECT *, row_number() OVER (PARTITION BY l_partkey ORDER BY l_orderkey, l_linenumber) FROM {ITEMS}",
}

TUNGSTEN = ["shuffle.manager=dev.tungsten.spark.TungstenShuffleManager", "tungsten.strict=true"]
COMET_ON = [
    "plugins=org.apache.spark.CometPlugin",
    "shuffle.manager=org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
]
COMET_SHUFFLE_ONLY = [
    "comet.exec.enabled=false",
    "comet.scan.enabled=false",
    "comet.shuffle.mode=jvm",
    "comet.shuffle.revertRedundantColumnar.enabled=false",
]

# Each side's settings, and the operator that its plans must have.
SIDES = {
    "Spark": ([], "Exchange"),
    "Tungsten": (TUNGSTEN, "Exchange"),
    "Tungsten, packed": ([*TUNGSTEN, "tungsten.codec=packed"], "Exchange"),
    "Comet's shuffle": (COMET_ON + COMET_SHUFFLE_ONLY, "CometColumnarExchange"),
    "Comet, all native": (COMET_ON, "CometExchange"),
}


def class_path() -> str:
    comet = ROOT / "spark/target/comet"
    fetch = ["mvn", "-B", "-q", "dependency:copy", f"-Dartifact={':'.join(COMET)}", f"-DoutputDirectory={comet}"]
    subprocess.run(fetch, check=True, stdout=subprocess.DEVNULL)
    home = subprocess.check_output([ROOT / "spark/tools/spark-home", SPARK], text=True).strip()
    return f"{ROOT}/spark/target/tungsten-spark.jar:{comet}/*:{home}/jars/*"


def start(jars: str, data: Path, settings: list[str], operator: str) -> subprocess.Popen[str]:
    java = ["java", "-Xmx3g", f"@{ROOT}/spark/tools/jvm-options", "-cp", jars]
    java += [f"-Dlog4j2.configurationFile={ROOT}/spark/tools/log4j2.properties", *(f"-Dspark.{it}" for it in settings)]
    command = [*java, str(ROOT / "benches/SparkSide.java"), str(data), operator]
    environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1", "COMET_LOG_LEVEL": "error"}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)


def ask(side: subprocess.Popen[str], query: str) -> tuple[float, str]:
    """Returns the seconds, and a digest of the rows."""
    assert side.stdin and side.stdout
    print(query, file=side.stdin, flush=True)
    for line in side.stdout:
        if line.startswith("done "):
            _, seconds, digest = line.split(maxsplit=2)
            return float(seconds), digest
    raise SystemExit(f"a side died in: {query}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options, jars = parser.parse_args(), class_path()
    with ExitStack() as stack:
        sides = [stack.enter_context(start(jars, options.data, *side)) for side in SIDES.values()]
        print(f"| Job | Spark, s | {' | '.join(list(SIDES)[1:])} |\n|---|{'---:|' * len(SIDES)}")
        table = []
        for name, query in JOBS.items():
            rounds = [[ask(side, query) for side in sides] for _ in range(1 + options.rounds)][1:]
            if len({digest for turn in rounds for _, digest in turn}) > 1:
                raise SystemExit(f"{name}: the results differ")
            gains = [statistics.median(turn[0][0] / turn[at][0] for turn in rounds) for at in range(1, len(sides))]
            stock = statistics.median(turn[0][0] for turn in rounds)
            print(f"| {name} | {stock:.1f} | {' | '.join(f'{gain:.2f}x' for gain in gains)} |", flush=True)
            table.append(gains)
        means = (math.prod(column) ** (1 / len(column)) for column in zip(*table, strict=True))
        print(f"| Geometric mean | | {' | '.join(f'{mean:.2f}x' for mean in means)} |")


if __name__ == "__main__":
    main()
