"""Measures Tungsten against stock Spark, and prints the Markdown tables of docs/performance.md.

A table is one of write, jobs, pipelines, tpch, tpcds, tpcds-held-out, tpcds-comet, comet, other-manager, sort,
exchange, groups, rdd and mllib. It runs with Spark's default memory, unless its name is followed by some of these,
which hold for every side:

    +off-heap   2 GiB of off-heap memory
    +tight      64 MiB of off-heap memory, so that sorts spill
    +encrypted  spark.io.encryption.enabled
    +first-run  each run of a job is the first in a new JVM
    +control    every side is stock Spark, which shows the noise

Each side is a long-lived JVM. The sides take turns, and each must give stock Spark's result. Run it on an idle
machine, after `make jar`. Inputs are made on first use, in TUNGSTEN_BENCH_DATA or else the user's cache.
"""

import argparse
import re
import sys
from pathlib import Path

from sides import Options, Side
from tables import TABLES

VARIANTS = {
    "off-heap": ["memory.offHeap.enabled=true", "memory.offHeap.size=2g"],
    "tight": ["memory.offHeap.enabled=true", "memory.offHeap.size=64m"],
    "encrypted": ["io.encryption.enabled=true"],
    "first-run": [],
    "control": [],
}

# The arguments for each of the page's tables, in its order.
PUBLISHED = [
    "tpcds-comet --runs 1",
    "tpcds tpcds+first-run --only ^ds(7|28|38|59)$ --runs 3",
    "tpcds-held-out tpch --runs 1",
    "pipelines --runs 3",
    "jobs --runs 3 --sides Whole",
    "jobs --link 100 --scale 0.5 --runs 1 --sides Whole",
    "other-manager --runs 1",
    "sort exchange groups rdd mllib write --runs 3",
]


def table_name(text: str) -> str:
    table, *variants = text.split("+")
    if table not in TABLES or not set(variants) <= VARIANTS.keys():
        raise argparse.ArgumentTypeError(f"there is no table {text}; see --help")
    return text


def choose_sides(sides: list[Side], pattern: str, control: bool) -> list[Side]:
    stock, *others = sides
    if control:
        return [stock, Side("Spark again")]
    return [stock, *(side for side in others if re.search(pattern, side.name))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", type=table_name, help="the default is all that the page shows")
    parser.add_argument("--runs", type=int, default=5, help="timed runs of each side, after the warm-up")
    parser.add_argument("--only", default="", metavar="REGEX", help="some rows, such as 'Join|Window' or '^wide 200$'")
    parser.add_argument("--sides", default="", metavar="REGEX", help="some sides beside Spark's, such as 'packed'")
    parser.add_argument("--scale", type=float, default=1, help="the size of the inputs; 0.01 is a quick trial")
    parser.add_argument("--conf", action="append", default=[], metavar="KEY=VALUE", help="a setting for every side")
    parser.add_argument("--event-logs", type=Path, metavar="FOLDER", help="keeps a log of each run, for advice.py")
    parser.add_argument("--link", type=int, metavar="MBITS", help="runs jobs on two workers with links of this speed")
    arguments = parser.parse_args()
    if arguments.tables:
        measure_tables(arguments)
    else:
        for published in PUBLISHED:
            measure_tables(parser.parse_args([*published.split(), *sys.argv[1:]]))


def measure_tables(arguments: argparse.Namespace) -> None:
    for name in arguments.tables:
        table, *variants = name.split("+")
        settings = [f"spark.{setting}" for variant in variants for setting in VARIANTS[variant]] + arguments.conf
        measure, sides = TABLES[table]
        print(f"\n### {name}\n", flush=True)
        logs = arguments.event_logs and arguments.event_logs.resolve() / name
        first_run = "first-run" in variants
        options = Options(settings, arguments.runs, arguments.only, arguments.scale, logs, first_run, arguments.link)
        measure(choose_sides(sides, arguments.sides, "control" in variants), options)


if __name__ == "__main__":
    main()
