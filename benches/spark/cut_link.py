"""Checks that a job gives every row once when a worker's link is cut in mid-fetch. Run it after `make jar`."""

import json
import sys

import inputs
import network
import workloads
from sides import ask_new_process
from tables import STOCK, WHOLE_PLUG_IN, server_command

SCALE = 0.2
# Each worker sends several times this in the join's shuffle, and far less before it.
CUT_AFTER_BYTES = 5_000_000
# Spark then gives up on a fetch within the cut, and not after minutes.
IMPATIENT = ["spark.shuffle.io.connectionTimeout=10s", "spark.shuffle.io.maxRetries=0"]


def main() -> None:
    tables, job = inputs.tpch(SCALE), json.dumps(workloads.whole_jobs()["Join"])
    expected = ask_new_process(server_command(STOCK, tables, []), job)
    cluster = network.command(inputs.spark_home(inputs.SPARK), 50, f"--cut-after={CUT_AFTER_BYTES}")
    ours = ask_new_process(cluster + server_command(WHOLE_PLUG_IN, tables, network.SETTINGS + IMPATIENT), job)
    print(f"{ours['failed_fetches']} fetches failed, and {ours['map_tasks']} map tasks ran")
    checks = {
        "no fetch failed, so the cut missed the shuffle": ours["failed_fetches"] > 0,
        "Tungsten did not write every map task": ours["native_writes"] == ours["map_tasks"],
        "the rows differ from stock Spark's": ours["digest"] == expected["digest"],
    }
    sys.exit("\n".join(fault for fault, holds in checks.items() if not holds) or None)


if __name__ == "__main__":
    main()
