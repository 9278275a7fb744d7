"""Checks that all 103 queries of TPC-DS and TPC-H's 22 give stock Spark's rows with the whole plug-in.

Each answer is kept under target/same-rows, so a run that is stopped goes on where it was. Those of the plug-in count
only for the jar and the JDK that gave them. Run it after `make jar`.
"""

import argparse
import hashlib
import json
import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

import inputs
import workloads
from sides import Answer, Ask, Side, serve
from tables import STOCK, WHOLE_PLUG_IN, server_command

MEMORIES = {
    "default": [],
    # This leaves about 105 MiB for execution. The pool is small too, or it would hold most of these tables.
    "small": ["spark.driver.memory=1g", "spark.memory.fraction=0.15", "spark.tungsten.memory=16m"],
}
# Each query runs once, so the optimising compiler would cost more than it saves.
QUICK_JIT = "spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"


def all_tpcds() -> dict[str, workloads.Job]:
    with ZipFile(inputs.queries()) as jar:
        numbers = re.findall(r"^tpcds/q(\w+)\.sql$", "\n".join(jar.namelist()), re.M)
    return workloads.tpcds(inputs.queries(), " ".join(sorted(numbers)))


def answers(side: Side, command: list[str], jobs: dict[str, workloads.Job], folder: Path) -> dict[str, Answer]:
    """Starts the side only if some answer is not in the folder yet."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        ask: Ask | None = None
        for name, job in jobs.items():
            if not (folder / name).exists():
                ask = ask or stack.enter_context(serve(command))
                (folder / name).write_text(json.dumps(ask(json.dumps(job))))
                print(f"{side.name}: {name}", file=sys.stderr, flush=True)
    return {name: json.loads((folder / name).read_text()) for name in jobs}


def faults(memory: str, scale: float, only: str, spark: str, jdk: str) -> list[str]:
    jar = hashlib.sha1(inputs.JAR.read_bytes() + jdk.encode()).hexdigest()
    stock: dict[str, Answer] = {}
    ours: dict[str, Answer] = {}
    for data, every_job in ((inputs.tpcds, all_tpcds()), (inputs.tpch, workloads.tpch(inputs.queries()))):
        jobs = {name: job for name, job in every_job.items() if re.search(only, name)}
        if memory == "small":
            # A table of the default threshold's size could not be broadcast in this heap.
            threshold = {workloads.BROADCAST_THRESHOLD: "100k"}
            jobs = {name: job | {"settings": job["settings"] | threshold} for name, job in jobs.items()}
        for side, version, results in ((STOCK, "stock", stock), (WHOLE_PLUG_IN, jar, ours)):
            folder = inputs.ROOT / f"target/same-rows/{spark}-{memory}-{scale}/{version}"
            command = server_command(side, data(scale), [QUICK_JIT, *MEMORIES[memory]], spark)
            results |= answers(side, ["env", f"JAVA_HOME={jdk}", *command] if jdk else command, jobs, folder)
    spills = [sum(answer["spilled"] > 0 for answer in side.values()) for side in (stock, ours)]
    print(f"{memory} memory: {len(ours)} queries, of which Spark spills in {spills[0]} and Tungsten in {spills[1]}")
    found = [f"{name} differs" for name in ours if ours[name]["digest"] != stock[name]["digest"]]
    if not any("Tungsten" in answer["plan"] for answer in ours.values()):
        found.append("no plan has a node of Tungsten's")
    if memory == "small" and not all(spills):
        found.append("a side never spilled")
    return [f"{memory} memory: {fault}" for fault in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--memory", choices=MEMORIES, help="the default is both")
    parser.add_argument("--only", default="", metavar="REGEX", help="some queries, such as '^ds1' or '^q'")
    parser.add_argument("--scale", type=float, default=0.2, help="at 1, TPC-DS has 5 GB and TPC-H 1 GB")
    parser.add_argument("--spark", default=inputs.SPARK, metavar="VERSION")
    parser.add_argument("--jdk", default=os.environ.get("JAVA_HOME", ""), metavar="FOLDER", help="the JDK for Spark")
    arguments = parser.parse_args()
    memories = [arguments.memory] if arguments.memory else MEMORIES
    options = arguments.scale, arguments.only, arguments.spark, arguments.jdk
    found = [fault for memory in memories for fault in faults(memory, *options)]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
