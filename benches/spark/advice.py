"""Holds the estimates of `tungsten advise` against measured pairs of runs: advice.py TUNGSTEN LOGS.

LOGS is the folder that `run.py --event-logs` filled. The prices in src/bin/tungsten/advise/model.rs are fitted to the
pairs that FITTED matches, and to no others. This prints the prices that fit them best, and the error for both sets.
"""

import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

# Whole jobs, small tasks, RDD jobs and the odd queries of TPC-H.
FITTED = re.compile(r"^(jobs|exchange|rdd)/|^tpch.*[13579]$")
# The sides with the settings that `advise` recommends. A table of RDD jobs has no side with the SQL operators.
OURS = ("whole-plug-in", "packed")


@dataclass(frozen=True)
class Pair:
    name: str
    stock: dict[str, Any]
    our_seconds: float

    def gain(self) -> float:
        return float(self.stock["task_seconds"] / self.our_seconds)


def median_run(tungsten: str, side: Path) -> dict[str, Any]:
    runs = json.loads(subprocess.check_output([tungsten, "advise", "--json", side]))["applications"]
    return dict(sorted(runs, key=lambda run: float(run["task_seconds"]))[len(runs) // 2])


def pairs(tungsten: str, logs: Path) -> list[Pair]:
    return [
        Pair(
            str(side.parent.relative_to(logs)),
            median_run(tungsten, side.parent / "spark"),
            median_run(tungsten, side)["task_seconds"],
        )
        for side in sorted(logs.glob("*/*/*"))
        if side.name in OURS
    ]


def best_prices(fitted: list[Pair]) -> dict[str, float]:
    """Least squares on the saved share of task time, with no price below zero, by one price at a time."""
    prices = dict.fromkeys(fitted[0].stock["work"], 0.0)
    amounts = {kind: [pair.stock["work"][kind] / pair.stock["task_seconds"] for pair in fitted] for kind in prices}
    unexplained = [1 - 1 / pair.gain() for pair in fitted]
    for _ in range(10_000):
        for kind, column in amounts.items():
            slope = sum(amount * rest for amount, rest in zip(column, unexplained, strict=True))
            change = max(-prices[kind], slope / (sum(amount**2 for amount in column) or 1))
            prices[kind] += change
            unexplained = [rest - change * amount for amount, rest in zip(column, unexplained, strict=True)]
    return prices


def show(title: str, chosen: list[Pair]) -> None:
    print(f"\n{title}\n\n| Job | Measured | Estimated | Range |\n|---|---:|---:|---:|")
    errors, inside = [], 0
    for pair in chosen:
        low, likely, high = (pair.stock["gain"][end] for end in ("low", "likely", "high"))
        print(f"| {pair.name} | {pair.gain():.2f}x | {likely:.2f}x | {low:.2f}x to {high:.2f}x |")
        errors.append(math.exp(abs(math.log(likely / pair.gain()))) - 1)
        inside += low <= pair.gain() <= high
    bias = geometric_mean(pair.stock["gain"]["likely"] / pair.gain() for pair in chosen)
    print(
        f"\n{len(chosen)} pairs, {inside} in their range. Error: median {median(errors):.0%}, most {max(errors):.0%}."
    )
    print(f"Estimated over measured, in the geometric mean: {bias:.2f}")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    everything = pairs(sys.argv[1], Path(sys.argv[2]))
    fitted = [pair for pair in everything if FITTED.search(pair.name)]
    held_out = [pair for pair in everything if not FITTED.search(pair.name)]
    if fitted:
        print("Best prices:", ", ".join(f"{kind} {price:.2g}" for kind, price in best_prices(fitted).items()))
        show("Fitted", fitted)
    if held_out:
        show("Held out", held_out)


if __name__ == "__main__":
    main()
