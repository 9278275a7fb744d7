"""Each table's sides and columns."""

import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import event_logs
import inputs
import network
import workloads
from markdown import Cell, Column, Table, share, speed_up
from sides import Options, Rounds, Side, serve_all

MANAGER = ["spark.shuffle.manager=dev.tungsten.spark.TungstenShuffleManager", "spark.tungsten.strict=true"]
PACKED = [*MANAGER, "spark.tungsten.codec=packed"]
OFF_HEAP = ["spark.memory.offHeap.enabled=true", "spark.memory.offHeap.size=2g"]
COMET = [
    "spark.plugins=org.apache.spark.CometPlugin",
    "spark.shuffle.manager=org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
]
COMET_SHUFFLE_ONLY = [
    "spark.comet.exec.enabled=false",
    "spark.comet.scan.enabled=false",
    "spark.comet.shuffle.mode=jvm",
    "spark.comet.shuffle.revertRedundantColumnar.enabled=false",
]

STOCK = Side("Spark")
MANAGER_ALONE = Side("Manager alone", MANAGER)
WHOLE_PLUG_IN = Side("Whole plug-in", [*PACKED, "spark.plugins=dev.tungsten.spark.TungstenPlugin"])
OPERATORS_ALONE = Side(
    "Beside another manager",
    ["spark.plugins=dev.tungsten.spark.TungstenPlugin", "spark.shuffle.manager=sort"],
    plan="Tungsten(Sort|Aggregate|Join)",
)
CODECS = [STOCK, Side("LZ4", MANAGER), Side("`packed`", PACKED)]
# Comet does not run without off-heap memory.
COMET_WITH_ITS_MEMORY = Side("Comet", COMET + OFF_HEAP, plan="Comet")
COMETS = [
    Side("Comet's shuffle alone", COMET + COMET_SHUFFLE_ONLY, plan="CometColumnarExchange"),
    Side("Comet, all native", COMET, plan="CometExchange"),
]


def write(sides: list[Side], options: Options) -> None:
    """One map task's write, and the read of all that it wrote."""
    columns = [Column("Input"), Column("Partitions", "{:,}"), Column("Spark, ms", "{:,.0f}")]
    for side in sides[1:]:
        columns += [speed_up(f"{side.name}: write"), speed_up("CPU time"), speed_up("Read"), share("Bytes")]
    table = Table(columns)
    for name in ("narrow", "wide", "random"):
        cells = options.chosen(f"{name} {partitions}" for partitions in (200, 2000, 20000))
        if not cells:
            continue
        rows = str(inputs.rows(name, options.scale))
        with serve_all([*inputs.java("WriterBench", options.settings + side.settings), rows] for side in sides) as asks:
            for partitions in (cell.split()[1] for cell in cells):
                rounds = Rounds(asks, partitions, 2, options.runs)
                rounds.require_equal("row_checksum")
                rounds.require_equal("data_size")
                row: list[Cell] = [name, int(partitions), rounds.median(0, "write_ms")]
                for at, side in enumerate(sides[1:], 1):
                    writer = asks[at](f"{partitions} verify")["writer"]
                    if side.is_tungsten() and not writer.startswith("dev.tungsten"):
                        sys.exit(f"{side.name} fell back to {writer}")
                    row += [rounds.speed_up(at, key) for key in ("write_ms", "write_cpu_ms", "read_ms")]
                    row.append(rounds.share(at, "bytes"))
                table.add(row)
    table.add_means()


# What a table of jobs can show of a side, after its speed-up: a column, and how to fill it.
Detail = tuple[Column, Callable[[Rounds, int], Cell]]
BYTES: Detail = (share("Bytes"), lambda rounds, at: rounds.share(at, "bytes"))
OPERATOR: Detail = (speed_up("The sort alone"), lambda rounds, at: rounds.speed_up(at, "operator_seconds"))
WITH_START: Detail = (speed_up("With the start"), lambda rounds, at: rounds.speed_up(at, "with_start_seconds"))
SPILLS: Detail = (
    Column("Spilled, MB (Spark's)"),
    lambda rounds, at: "{:,.0f} ({:,.0f})".format(*(rounds.median(side, "spilled") / 1e6 for side in (at, 0))),
)
MAP_TASKS: Detail = (
    Column("Map tasks written"),
    lambda rounds, at: "{native_writes} of {map_tasks}".format(**rounds.answers[at][-1]),
)


def server_command(side: Side, tables: Path, settings: list[str], version: str = inputs.SPARK) -> list[str]:
    jars = [inputs.classes(version, "jobs"), inputs.JAR, *([inputs.comet()] if COMET[0] in side.settings else [])]
    server = [sys.executable, inputs.HERE / "job_server.py", inputs.spark_home(version), tables]
    paths = [f"spark.{role}.extraClassPath={':'.join(map(str, jars))}" for role in ("driver", "executor")]
    return [*map(str, server), *paths, *settings, *side.settings]


def jobs(
    workload: Callable[[float], dict[str, workloads.Job]],
    details: list[Detail],
    sides: list[Side],
    options: Options,
    version: str = inputs.SPARK,
    data: Callable[[float], Path] = inputs.tpch,
) -> None:
    """Whole jobs on `local[2]`, or on two workers."""
    settings = options.settings + event_logs.settings(options.event_logs)
    cluster = network.command(inputs.spark_home(version), options.link_mbits) if options.link_mbits else []
    settings = network.SETTINGS + settings if cluster else settings
    commands = [cluster + server_command(side, data(options.scale), settings, version) for side in sides]
    details = [WITH_START, *details] if options.first_run else details
    columns = [Column("Job"), Column("Spark, s", "{:.1f}")]
    for side in sides[1:]:
        columns += [speed_up(side.name), *(column for column, _ in details)]
    table, all_jobs = Table(columns), workload(options.scale)
    with serve_all(commands, options.first_run) as asks:
        for name in options.chosen(all_jobs):
            rounds = Rounds(asks, json.dumps(all_jobs[name]), 0 if options.first_run else 1, options.runs)
            rounds.require_equal("digest")
            if options.event_logs:
                event_logs.keep(options.event_logs, name, sides, rounds)
            row: list[Cell] = [name, rounds.median(0, "seconds")]
            for at, side in enumerate(sides[1:], 1):
                require_took_part(side, rounds, at)
                row += [rounds.speed_up(at, "seconds"), *(cell(rounds, at) for _, cell in details)]
            table.add(row)
    table.add_means()


def require_took_part(side: Side, rounds: Rounds, at: int) -> None:
    last = rounds.answers[at][-1]
    if not re.search(side.plan, last["plan"]):
        sys.exit(f"{side.name} has no {side.plan} in its plan:\n{last['plan']}")
    if MANAGER[0] in side.settings and last["plan"] and not last["native_writes"]:
        sys.exit(f"{side.name} wrote no map task of {rounds.request}")


def keyed_tpch(_scale: float) -> dict[str, workloads.Job]:
    """Queries 6 and 19 end as a sum without keys and no shuffled join, so they have no operator to take."""
    return {name: job for name, job in workloads.tpch(inputs.queries()).items() if name not in ("q6", "q19")}


def tpcds(numbers: str, sides: list[Side], options: Options, version: str = inputs.SPARK) -> None:
    jobs(lambda _: workloads.tpcds(inputs.queries(), numbers), [BYTES, SPILLS], sides, options, version, inputs.tpcds)


TABLES: dict[str, tuple[Callable[[list[Side], Options], None], list[Side]]] = {
    "write": (write, CODECS),
    "jobs": (partial(jobs, lambda _: workloads.whole_jobs(), [BYTES]), [STOCK, MANAGER_ALONE, WHOLE_PLUG_IN]),
    "pipelines": (partial(jobs, lambda _: workloads.pipelines(), [BYTES, SPILLS]), [STOCK, WHOLE_PLUG_IN]),
    "tpch": (partial(jobs, lambda _: workloads.tpch(inputs.queries()), [BYTES]), [STOCK, WHOLE_PLUG_IN]),
    "tpcds": (partial(tpcds, workloads.TPCDS), [STOCK, WHOLE_PLUG_IN]),
    "tpcds-held-out": (partial(tpcds, workloads.TPCDS_HELD_OUT), [STOCK, WHOLE_PLUG_IN]),
    "tpcds-comet": (
        partial(tpcds, workloads.TPCDS, version=inputs.SPARK_FOR_COMET),
        [STOCK, WHOLE_PLUG_IN, COMET_WITH_ITS_MEMORY],
    ),
    "comet": (
        partial(jobs, lambda _: workloads.beside_comet(), [], version=inputs.SPARK_FOR_COMET),
        [STOCK, MANAGER_ALONE, WHOLE_PLUG_IN, *COMETS],
    ),
    "other-manager": (partial(jobs, keyed_tpch, []), [STOCK, OPERATORS_ALONE]),
    "sort": (partial(jobs, workloads.sorts, [OPERATOR, SPILLS]), [STOCK, WHOLE_PLUG_IN]),
    "exchange": (partial(jobs, workloads.exchanges, []), [STOCK, WHOLE_PLUG_IN]),
    "groups": (partial(jobs, lambda _: workloads.few_groups(), []), [STOCK, WHOLE_PLUG_IN]),
    "rdd": (partial(jobs, workloads.rdds, [BYTES, MAP_TASKS]), CODECS),
    "mllib": (partial(jobs, workloads.mllib, [BYTES, MAP_TASKS]), CODECS[:2]),
}
