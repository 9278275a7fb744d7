"""Runs a command beside a standalone cluster whose two workers have a slow link each.

The master, with the command, and each worker have a network namespace of their own. A bridge joins the three and leads
nowhere else. Everything ends with the command. It needs user namespaces and iproute2.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from inputs import run

MASTER_HOST = "10.0.0.1"
WORKER_HOSTS = {"worker1": "10.0.0.2", "worker2": "10.0.0.3"}
MASTER = f"spark://{MASTER_HOST}:7077"
CUT_SECONDS = 30
SETTINGS = [
    f"spark.master={MASTER}",
    f"spark.driver.host={MASTER_HOST}",
    "spark.driver.memory=1g",
    "spark.executor.memory=2g",
    f"spark.cores.max={len(WORKER_HOSTS)}",
    "spark.scheduler.minRegisteredResourcesRatio=1",
]


def command(home: Path, mbits: int, *options: str) -> list[str]:
    """What to put before a command that is to run beside such a cluster."""
    apart = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
    return [*apart, sys.executable, __file__, *options, str(home), str(mbits)]


def environment(host: str) -> dict[str, str]:
    return {**os.environ, "SPARK_LOCAL_IP": host, "SPARK_LOCAL_HOSTNAME": host}


def start(before: list[str], home: Path, host: str, daemon: str, *arguments: str) -> None:
    words = [*before, str(home / "bin/spark-class"), f"org.apache.spark.deploy.{daemon}", "--host", host, *arguments]
    subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=sys.stderr, env=environment(host))


def add_host(port: str, host: str, mbits: int) -> list[str]:
    """Joins a new namespace to the bridge. Returns what to put before a command that is to run there."""
    holder = subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE)
    assert holder.stdout
    holder.stdout.readline()
    inside = ["nsenter", "--net", f"--target={holder.pid}"]
    run(*f"ip link add name {port} up master switch type veth peer name eth0 netns {holder.pid}".split())
    for line in (
        "ip link set dev lo up",
        f"ip address add {host}/24 dev eth0",
        "ip link set dev eth0 up",
        f"tc qdisc add dev eth0 root tbf rate {mbits}mbit burst 256k latency 50ms",
    ):
        run(*inside, *line.split())
    return inside


def cut(port: str, after_bytes: int) -> None:
    """Takes a worker's link down for a while, once the worker has sent this much."""
    show = ["ip", "-json", "-stats", "link", "show", "dev", port]
    while json.loads(subprocess.check_output(show))[0]["stats64"]["rx"]["bytes"] < after_bytes:
        time.sleep(0.1)
    run("ip", "link", "set", "dev", port, "down")
    time.sleep(CUT_SECONDS)
    run("ip", "link", "set", "dev", port, "up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cut-after", type=int, metavar="BYTES", help="cuts a worker's link once it has sent this")
    parser.add_argument("home", type=Path)
    parser.add_argument("mbits", type=int, help="what each worker may send in a second")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()
    if os.getpid() != 1:
        sys.exit("network.py changes the network, so it runs only in the namespaces that its `command` makes")
    for line in (
        "hostname localhost",
        "ip link set dev lo up",
        "ip link add name switch up type bridge",
        f"ip address add {MASTER_HOST}/24 dev switch",
    ):
        run(*line.split())
    # The workers run until this process ends, and may delete files here meanwhile.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
        os.environ.update(SPARK_HOME=str(arguments.home), SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_DIRS=work)
        start([], arguments.home, MASTER_HOST, "master.Master")
        for port, host in WORKER_HOSTS.items():
            options = ["--cores", "1", "--work-dir", f"{work}/{port}", MASTER]
            start(add_host(port, host, arguments.mbits), arguments.home, host, "worker.Worker", *options)
        if arguments.cut_after:
            threading.Thread(target=cut, args=("worker1", arguments.cut_after), daemon=True).start()
        status = subprocess.call(arguments.command, env=environment(MASTER_HOST))
    sys.exit(status)


if __name__ == "__main__":
    main()
