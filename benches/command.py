"""Times the command against GNU sort and DuckDB on TPC-H's lineitem, and checks its output against DuckDB's.

    python3 benches/command.py lineitem.csv [--orders orders.csv] [--jobs sort,top] [--rounds 3] [--no-check]
    python3 benches/command.py lineitem.csv --copies 10 [--jobs sort,split]

It needs `cargo build --release` and the `duckdb` package. The join needs --orders, as CSV or Parquet. With --copies it
reads the file that many times over, and reports how our time grows beside that of a plain copy on the same disk.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb

TUNGSTEN = Path(__file__).parent.parent / "target/release/tungsten"


@dataclass(frozen=True)
class Job:
    title: str
    arguments: str
    query: str
    """What DuckDB runs as the peer, over `lineitem` and `orders` with the types that it detects."""
    expected: str = ""
    """The query for the check, over tables of text, if it is another."""
    gnu_sort: str = ""
    """If GNU sort is the peer, the end of its command line. The order of the rows is then checked too."""


JOBS = {
    "sort": Job("Sort by `l_comment`", "sort -k l_comment", "FROM lineitem ORDER BY l_comment, rowid", gnu_sort="-k16"),
    "top": Job(
        "Top ten by `l_extendedprice`",
        "sort -k l_extendedprice:num:desc --limit 10",
        "FROM lineitem ORDER BY l_extendedprice::DECIMAL(15, 2) DESC, rowid LIMIT 10",
        gnu_sort="-k6,6nr | head -10",
    ),
    "join": Job(
        "Join with `orders`",
        "join -k l_orderkey=o_orderkey",
        "SELECT * EXCLUDE (o_orderkey) FROM lineitem JOIN orders ON l_orderkey = o_orderkey",
    ),
    "latest": Job(
        "Latest row per `l_partkey`",
        "sort -k l_shipdate:desc --unique-by l_partkey",
        "SELECT unnest(arg_max(lineitem, l_shipdate)) FROM lineitem GROUP BY l_partkey",
        "FROM lineitem QUALIFY row_number() OVER (PARTITION BY l_partkey ORDER BY l_shipdate DESC, rowid) = 1",
    ),
    "distinct": Job(
        "Distinct `l_partkey` per month",
        "aggregate -k l_shipdate[0:7] --count-distinct l_partkey",
        "SELECT date_trunc('month', l_shipdate), count(DISTINCT l_partkey) FROM lineitem GROUP BY 1",
        "SELECT l_shipdate[1:7], count(DISTINCT l_partkey) FROM lineitem GROUP BY 1",
    ),
    "sum": Job(
        "Count and sum by `l_orderkey`",
        "aggregate -k l_orderkey --count --sum l_extendedprice",
        "SELECT l_orderkey, count(*), sum(l_extendedprice::DECIMAL(15, 2)) FROM lineitem GROUP BY 1",
    ),
    "count": Job(
        "Count by `l_comment`", "aggregate -k l_comment --count", "SELECT l_comment, count(*) FROM lineitem GROUP BY 1"
    ),
    "split": Job(
        "Split by `l_partkey` into 200",
        "split -k l_partkey -n 200",
        "SELECT *, hash(l_partkey) % 200 AS part FROM lineitem",
        "FROM lineitem",
    ),
}


def remove(output: Path) -> None:
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)


def timed(output: Path, work: Callable[[], object]) -> float:
    remove(output)
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def ours(job: Job, inputs: list[Path], folder: Path) -> tuple[float, int]:
    """Returns the seconds, and the peak resident bytes."""
    output, stats = folder / "output", folder / "stats.json"
    limits = ["--memory", "256m", "--threads", "2", "--quiet", "--temp-dir", str(folder), "--stats", str(stats)]
    command = [str(TUNGSTEN), *job.arguments.split(), *map(str, inputs), "-o", str(output), *limits]
    seconds = timed(output, lambda: subprocess.run(command, check=True))
    return seconds, int(json.loads(stats.read_text())["peak_resident_bytes"])


def peer(name: str, tables: dict[str, Path], folder: Path) -> float | None:
    """Returns the seconds, or None if DuckDB cannot do the job within the memory limit."""
    job, output = JOBS[name], folder / "output"
    if job.gnu_sort:
        script = f'LC_ALL=C sort -s -S 256M --parallel=2 -t, -T "$1" "$2" {job.gnu_sort} > "$3"'
        command = ["sh", "-c", script, "sh", str(folder), str(tables["lineitem"]), str(output)]
        return timed(output, lambda: subprocess.run(command, check=True))
    with duckdb.connect(config={"memory_limit": "256MiB", "threads": 2, "temp_directory": str(folder / "duck")}) as db:
        db.execute("SET preserve_insertion_order = false")
        for table, path in tables.items():
            db.read_csv(str(path)).create_view(table)
        options = ", PARTITION_BY part" if name == "split" else ""
        try:
            return timed(output, lambda: db.execute(f"COPY ({job.query}) TO ? (FORMAT csv{options})", [str(output)]))
        except duckdb.OutOfMemoryException:
            return None


def check(name: str, db: duckdb.DuckDBPyConnection, folder: Path) -> None:
    job, files = JOBS[name], str(folder / ("output/*.csv" if name == "split" else "output"))
    number = "row_number() OVER (), " if job.gnu_sort else ""

    def digest(rows: str, *parameters: str) -> object:
        texts = f"SELECT {number}COLUMNS(*)::VARCHAR FROM {rows}"
        return db.execute(f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM ({texts})", parameters).fetchall()

    if digest("read_csv(?, header = true, all_varchar = true)", files) != digest(f"({job.expected or job.query})"):
        raise SystemExit(f"{job.title}: our rows differ from DuckDB's")


def compare(names: list[str], tables: dict[str, Path], folder: Path, rounds: int, checks: bool) -> None:
    with duckdb.connect() as db:
        for table, path in tables.items() if checks else ():
            db.execute(f"CREATE TABLE {table} AS FROM read_csv(?, all_varchar = true)", [str(path)])
        print("| Job | Peer | Its time, s | Ours, s | Speed-up | Our resident MiB |\n|---|---|---:|---:|---:|---:|")
        for name in names:
            job, inputs = JOBS[name], list(tables.values()) if name == "join" else [tables["lineitem"]]
            runs = [(peer(name, tables, folder), *ours(job, inputs, folder)) for _ in range(rounds)]
            if checks:
                check(name, db, folder)
            own, finished = statistics.median(run[1] for run in runs), [run[0] for run in runs if run[0] is not None]
            who, peak = "GNU sort" if job.gnu_sort else "DuckDB", max(run[2] for run in runs) / 2**20
            theirs = statistics.median(finished) if finished else None
            times = f"{theirs:.2f} | {own:.2f} | {theirs / own:.1f}x" if theirs else f"out of memory | {own:.2f} |"
            print(f"| {job.title} | {who} | {times} | {peak:.0f} |", flush=True)


def plain_copy(inputs: list[Path], folder: Path) -> float:
    """Moves the bytes as a job that spills does: into a temporary file, and from there into the output."""
    command = ["sh", "-c", 'cat "$@" | cat > spill && cat < spill | cat > output && rm spill', "sh"]
    return timed(folder / "output", lambda: subprocess.run([*command, *map(str, inputs)], cwd=folder, check=True))


def scale(names: list[str], table: Path, folder: Path, rounds: int, copies: int) -> None:
    print(f"| Job | Once, s | {copies} times, s | Growth | Our resident MiB |\n|---|---:|---:|---:|---:|")
    for name in names:
        once = statistics.median(ours(JOBS[name], [table], folder)[0] for _ in range(rounds))
        many, peak = ours(JOBS[name], [table] * copies, folder)
        print(f"| {JOBS[name].title} | {once:.2f} | {many:.1f} | {many / once:.1f}x | {peak / 2**20:.0f} |", flush=True)
    once = statistics.median(plain_copy([table], folder) for _ in range(rounds))
    many = plain_copy([table] * copies, folder)
    print(f"| A plain copy, through a temporary file | {once:.2f} | {many:.1f} | {many / once:.1f}x | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--orders", type=Path)
    parser.add_argument("--jobs", help=f"some of {','.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--no-check", action="store_true")
    options = parser.parse_args()
    possible = [name for name in JOBS if name != "join" or (options.orders and options.copies == 1)]
    names = options.jobs.split(",") if options.jobs else possible
    if not set(names) <= set(possible):
        parser.error(f"with these options, the jobs are {','.join(possible)}")
    with tempfile.TemporaryDirectory() as name:
        folder, tables = Path(name), {"lineitem": options.table.resolve()}
        if "join" in names:
            tables["orders"] = options.orders
            if options.orders.suffix == ".parquet":
                tables["orders"] = folder / "orders.csv"
                duckdb.read_parquet(str(options.orders)).write_csv(str(tables["orders"]))
        if options.copies > 1:
            scale(names, tables["lineitem"], folder, options.rounds, options.copies)
        else:
            compare(names, tables, folder, options.rounds, not options.no_check)


if __name__ == "__main__":
    main()
