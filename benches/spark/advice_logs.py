"""Records pairs of event logs for advice.py: advice_logs.py LOGS [TABLE ...] [--OPTION=VALUE ...].

Each job's logs are kept as soon as it has run, and a job that LOGS has is skipped. So this can be stopped at any time.
The tables and the options are those of run.py.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from inputs import HERE

# The first tables have the most kinds of work for their time.
TABLES = "pipelines jobs groups tpch sort exchange rdd tpcds tpcds-held-out"


def record(logs: Path, table: str, more: list[str]) -> None:
    done = "|".join(re.escape(title.read_text()) for title in logs.glob(f"{table}/*/title"))
    options = ["--runs=1", "--sides=Whole|packed", f"--only=^(?!({done})$)", f"--event-logs={logs}"]
    subprocess.run([sys.executable, HERE / "run.py", table, *options, *more], check=True)
    shutil.rmtree(logs / table / "whole")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    options = [word for word in sys.argv[2:] if word.startswith("--")]
    for table in [word for word in sys.argv[2:] if word not in options] or TABLES.split():
        record(Path(sys.argv[1]), table, options)


if __name__ == "__main__":
    main()
