"""Runs seeded random jobs on seeded random tables, and compares the command's rows with DuckDB's.

    python3 tests/command/against_duckdb.py target/debug/tungsten [FIRST..UNTIL]

Each job runs in several budgets and on several threads. A job whose order is defined must give the same bytes in all.
"""

import csv
import io
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import duckdb

LIMITS = [("1m", 1), ("9m", 2), ("1g", 3)]
WORDS = ["tin", "Tin", "TIN", "a,b", 'a 5" nail', "two\nlines", "é", "É", "", "x" * 40, "long enough for a tail"]
NUMBER = "nullif({}, '')::DECIMAL(18, 2)"
# Each sort key, and the expression that orders as it does.
SORT_KEYS = {
    "k": "k",
    "word": "word",
    "word:nocase": "lower(word)",
    "amount:num": NUMBER.format("amount"),
    "day": "day",
    "written": "strptime(written, '%m/%d/%Y')",
    "day[5:7]": "day[6:7]",
    "word[0:1]": "word[1:1]",
    "file:natural": "(regexp_extract(file, '[a-z]+'), regexp_extract(file, '[0-9]+')::INT)",
}
GROUP_KEYS = {"k": "k", "word": "word", "day[0:7]": "day[1:7]", "file": "file"}
# Each measure, its name in the output, and its expression.
MEASURES = [
    (["--count"], "count", "count(*)"),
    (["--sum", "amount"], "sum_amount", f"sum({NUMBER.format('amount')})"),
    (["--min", "amount"], "min_amount", f"min({NUMBER.format('amount')})"),
    (["--max", "day"], "max_day", "max(day)"),
    (["--min", "word:text"], "min_word", "min(nullif(word, ''))"),
    (["--max", "word:text"], "max_word", "max(nullif(word, ''))"),
    (["--first", "word"], "first_word", "arg_min(word, rowid) FILTER (word <> '')"),
    (["--last", "word"], "last_word", "arg_max(word, rowid) FILTER (word <> '')"),
    (["--count-distinct", "word"], "count_distinct_word", "count(DISTINCT nullif(word, ''))"),
    (["--count-distinct", "id"], "count_distinct_id", "count(DISTINCT id)"),
]


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    query: str
    is_ordered: bool


def write_table(path: Path, dice: random.Random, rows: int, keys: int, heavy: int) -> None:
    """`heavy` of the rows have the key `hot`."""
    hot = set(dice.sample(range(rows), heavy))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator=dice.choice(["\n", "\r\n"]))
        writer.writerow(["id", "k", "word", "amount", "day", "written", "file"])
        for row in range(rows):
            key = "hot" if row in hot else f"k{dice.randrange(keys)}"
            amount = "" if dice.random() < 0.1 else f"{dice.randrange(-9999, 9999) / 4:.2f}"
            year, month, day = dice.randrange(2020, 2024), dice.randrange(1, 13), dice.randrange(1, 29)
            dates = [f"{year}-{month:02}-{day:02}", f"{month}/{day}/{year}"]
            name = f"{dice.choice(['a', 'img'])}{dice.randrange(10 ** dice.randrange(1, 4))}"
            writer.writerow([row, key, dice.choice(WORDS), amount, *dates, name])


def direction(descending: bool) -> str:
    return "DESC NULLS LAST" if descending else "NULLS FIRST"


def sort_job(dice: random.Random) -> Job:
    keys = [(key, dice.random() < 0.5) for key in dice.sample(list(SORT_KEYS), dice.randint(1, 2))]
    arguments = [f"--key={key}{':desc' * descending}" for key, descending in keys]
    order = ", ".join([*(f"{SORT_KEYS[key]} {direction(descending)}" for key, descending in keys), "rowid"])
    unique, limit = [], ""
    if dice.random() < 0.5:
        columns = dice.sample(list(GROUP_KEYS), dice.randint(1, 2))
        arguments += [f"--unique-by={column}" for column in columns]
        unique = [GROUP_KEYS[column] for column in columns]
    elif dice.random() < 0.4:
        arguments.append("--unique")
        unique = [SORT_KEYS[key] for key, _ in keys]
    if dice.random() < 0.5:
        rows = dice.choice([0, 1, 10, 6000])
        arguments.append(f"--limit={rows}")
        limit = f"LIMIT {rows}"
    first = f"QUALIFY row_number() OVER (PARTITION BY {', '.join(unique)} ORDER BY {order}) = 1" if unique else ""
    return Job(["sort", "l.csv", *arguments], f"FROM l {first} ORDER BY {order} {limit}", True)


def aggregate_job(dice: random.Random) -> Job:
    keys, measures = dice.sample(list(GROUP_KEYS), dice.randint(0, 2)), dice.sample(MEASURES, dice.randint(1, 4))
    arguments = [*(f"--key={key}" for key in keys), *(word for measure in measures for word in measure[0])]
    columns = [*(GROUP_KEYS[key] for key in keys), *(measure[2] for measure in measures)]
    query = f"SELECT {', '.join(columns)} FROM l GROUP BY ALL"
    if dice.random() < 0.4:
        return Job(["aggregate", "l.csv", *arguments], query, False)
    (_, name, expression), descending, limit = dice.choice(measures), dice.random() < 0.5, dice.choice([5, 10**6])
    order = ", ".join([f"{expression} {direction(descending)}", *columns[: len(keys)]])
    arguments += [f"--order-by={name}{':desc' * descending}", f"--limit={limit}"]
    return Job(["aggregate", "l.csv", *arguments], f"{query} ORDER BY {order} LIMIT {limit}", True)


def join_job(dice: random.Random, kind: str) -> Job:
    (left, right), keys = dice.sample(["l", "r"], 2), dice.choice([["k"], ["k", "word"]])
    arguments = ["join", f"{left}.csv", f"{right}.csv", *(f"--key={key}" for key in keys)]
    columns = f"{left}.* REPLACE ({', '.join(f'{key} AS {key}' for key in keys)})"
    if kind not in ("semi", "anti"):
        columns += f", {right}.* EXCLUDE ({', '.join(keys)})"
    tables = [f"(SELECT * REPLACE (nullif(word, '') AS word) FROM {table}) {table}" for table in (left, right)]
    if dice.random() < 0.3:
        arguments.append("--match-empty")
        tables = [left, right]
    query = f"SELECT {columns} FROM {tables[0]} {kind} JOIN {tables[1]} USING ({', '.join(keys)})"
    return Job(arguments + [f"--{kind}"] * (kind != "inner"), query, False)


def check(job: Job, command: Path, folder: Path, db: duckdb.DuckDBPyConnection, seen: Counter[str]) -> None:
    expected = [["" if cell is None else str(cell) for cell in row] for row in db.execute(job.query).fetchall()]
    outputs = set()
    for memory, threads in LIMITS:
        arguments = [*job.arguments, f"--memory={memory}", f"--threads={threads}"]
        run = subprocess.run([command, *arguments, "-q", "--stats=stats.json"], cwd=folder, capture_output=True)
        rows = [row or [""] for row in csv.reader(io.StringIO(run.stdout.decode(), newline=""))][1:]
        if run.returncode or run.stderr or (rows != expected if job.is_ordered else sorted(rows) != sorted(expected)):
            raise SystemExit(f"tungsten {' '.join(arguments)}\ndiffers from: {job.query}\n{run.stderr.decode()}")
        outputs.add(run.stdout)
        stats = json.loads((folder / "stats.json").read_text())
        seen.update([f"{arguments[0]} {'spilled' if stats['spills'] else 'in memory'}", f"threads {stats['threads']}"])
    if job.is_ordered and len(outputs) > 1:
        raise SystemExit(f"tungsten {' '.join(job.arguments)}\ndepends on the budget")


def main() -> None:
    command, seeds = Path(sys.argv[1]).resolve(), sys.argv[2] if len(sys.argv) > 2 else "0..1"
    seen: Counter[str] = Counter()
    for seed in range(*map(int, seeds.split(".."))):
        print(f"seed {seed}", flush=True)
        dice = random.Random(seed)
        with tempfile.TemporaryDirectory() as name, duckdb.connect(config={"threads": 1}) as db:
            folder = Path(name)
            write_table(folder / "l.csv", dice, 50_000, dice.choice([15_000, 60_000]), 20_000)
            write_table(folder / "r.csv", dice, 20_000, 40_000, 2)
            for table in "lr":
                source = "read_csv(?, all_varchar = true, header = true)"
                path = str(folder / f"{table}.csv")
                db.execute(f"CREATE TABLE {table} AS SELECT coalesce(COLUMNS(*), '') FROM {source}", [path])
            jobs = [draw(dice) for draw in (sort_job, aggregate_job) for _ in range(8)]
            for job in jobs + [join_job(dice, kind) for kind in ("inner", "left", "full", "semi", "anti")]:
                check(job, command, folder, db, seen)
    paths = [f"{name} {path}" for name in ("sort", "aggregate", "join") for path in ("spilled", "in memory")]
    if missing := [path for path in [*paths, "threads 2"] if not seen[path]]:
        raise SystemExit(f"no job took these paths: {missing}")


if __name__ == "__main__":
    main()
