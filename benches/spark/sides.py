"""The method: every side is a process that stays alive, and the sides take turns."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from inputs import ENVIRONMENT

Answer = dict[str, Any]
Ask = Callable[[str], Answer]


@dataclass(frozen=True)
class Side:
    name: str
    settings: list[str] = field(default_factory=list)
    # A pattern that the plan of each of its SQL jobs must match, so that a side cannot fall back unnoticed.
    plan: str = ""

    def is_tungsten(self) -> bool:
        return any("dev.tungsten" in setting for setting in self.settings)


@dataclass(frozen=True)
class Options:
    settings: list[str]
    runs: int
    only: str
    scale: float
    event_logs: Path | None
    first_run: bool
    link_mbits: int | None

    def chosen(self, rows: Iterable[str]) -> list[str]:
        return [row for row in rows if re.search(self.only, row)]


@contextmanager
def serve(command: list[str]) -> Iterator[Ask]:
    """Starts a side. A request is one line in, one run, and one line of JSON out."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=ENVIRONMENT) as child,
    ):

        def ask(request: str) -> Answer:
            assert child.stdin and child.stdout
            print(request, file=child.stdin, flush=True)
            for line in child.stdout:
                if line.startswith("{"):
                    return dict(json.loads(line))
            log.seek(0)
            sys.exit(f"{log.read()[-8000:]}\nthe run of {request} failed")

        yield ask
        child.communicate()


def ask_new_process(command: list[str], request: str) -> Answer:
    with serve(command) as ask:
        return ask(request)


@contextmanager
def serve_all(commands: Iterable[list[str]], restarts: bool = False) -> Iterator[list[Ask]]:
    """With `restarts`, a side is a new process for each request."""
    with ExitStack() as stack:
        yield [partial(ask_new_process, side) if restarts else stack.enter_context(serve(side)) for side in commands]


class Rounds:
    """The answers of every side to one request, repeated. Side 0 is stock Spark."""

    def __init__(self, sides: list[Ask], request: str, warm_ups: int, runs: int) -> None:
        self.request = request
        self.answers: list[list[Answer]] = [[] for _ in sides]
        for turn in range(warm_ups + runs):
            # The order is reversed in every other round, so that a slow spell of the machine meets all sides alike.
            for at in sorted(range(len(sides)), reverse=turn % 2 == 1):
                answer = sides[at](request)
                if turn >= warm_ups:
                    self.answers[at].append(answer)

    def median(self, side: int, key: str) -> float:
        return float(median(answer[key] for answer in self.answers[side]))

    def speed_up(self, side: int, key: str) -> float:
        pairs = zip(self.answers[0], self.answers[side], strict=True)
        return float(median(stock[key] / other[key] for stock, other in pairs))

    def share(self, side: int, key: str) -> float | None:
        stock = self.median(0, key)
        return self.median(side, key) / stock if stock else None

    def require_equal(self, key: str) -> None:
        values = [{answer[key] for answer in answers} for answers in self.answers]
        if len(set().union(*values)) > 1:
            sys.exit(f"{self.request}: the sides differ in {key}: {values}")
