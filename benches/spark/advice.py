"""Fits the prices of `tungsten advise` to pairs of runs, and measures their error on others: advice.py LOGS.

LOGS is the folder that advice_logs.py or `run.py --event-logs` filled. The prices and the range are fitted to the pairs
that HELD_OUT does not match, and to no others. They are written to PRICES, and the command is built again with them.
"""

import itertools
import json
import math
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean, median
from typing import Any

from inputs import ROOT

PRICES = ROOT / "src/bin/tungsten/advise/prices.json"
# Sorts, few groups, the TPC-DS queries that no code is tuned on, and the even queries of TPC-H.
HELD_OUT = re.compile(r"^(sort|groups|tpcds-held-out)\b|^tpch.*[02468]$")
# The sides with the settings that `advise` recommends. A table of RDD jobs has no side with the SQL operators.
OURS = ("whole-plug-in", "packed")
# The range is to hold four in five of other pairs. Prices suit the pairs that they are fitted to better than those.
FITTED_IN_RANGE = 0.88
# As in model.rs.
MOST_OF_A_STAGE = 0.95

Run = dict[str, Any]


@dataclass(frozen=True)
class Pair:
    name: str
    stock: Run
    our_seconds: float

    def gain(self) -> float:
        return float(self.stock["task_seconds"] / self.our_seconds)

    def estimate(self, end: str = "likely") -> float:
        return float(self.stock["gain"][end])


def median_run(runs: list[Run], side: Path) -> Run:
    own = [run for run in runs if Path(run["log"]).parent == side]
    return sorted(own, key=lambda run: float(run["task_seconds"]))[len(own) // 2]


def pairs(logs: Path) -> tuple[list[Pair], list[Pair]]:
    """The pairs to fit and those that are held out, with the estimates of the prices that are now in PRICES."""
    jobs = [title.parent for title in sorted(logs.glob("*/*/title"))]
    sides = [(job / "spark", job / ours) for job in jobs for ours in OURS if (job / ours).exists()]
    if not sides:
        sys.exit(f"{logs} has no pairs of runs; make some with `make record-advice`")
    command = ["cargo", "run", "-q", "--locked", "--bin", "tungsten", "--", "advise", "--json"]
    runs = json.loads(subprocess.check_output([*command, *itertools.chain(*sides)], cwd=ROOT))["applications"]
    every = [
        Pair(str(stock.parent.relative_to(logs)), median_run(runs, stock), median_run(runs, ours)["task_seconds"])
        for stock, ours in sides
    ]
    return [it for it in every if not HELD_OUT.search(it.name)], [it for it in every if HELD_OUT.search(it.name)]


def best_prices(fitted: list[Pair]) -> dict[str, float]:
    """Least squares on the saved share of task time, with no price below zero, by one price at a time.

    An error in that share changes the gain in proportion to the gain, so that is each pair's weight.
    """
    prices = dict.fromkeys(fitted[0].stock["work"], 0.0)
    amounts = {kind: [pair.stock["work"][kind] / pair.our_seconds for pair in fitted] for kind in prices}
    unexplained = [pair.gain() - 1 for pair in fitted]
    for _ in range(10_000):
        for kind, column in amounts.items():
            slope = sum(amount * rest for amount, rest in zip(column, unexplained, strict=True))
            change = max(-prices[kind], slope / (sum(amount**2 for amount in column) or 1))
            prices[kind] += change
            unexplained = [rest - change * amount for amount, rest in zip(column, unexplained, strict=True)]
    # A kind of work that no pair has keeps its price.
    return {kind: float(f"{price:.2g}") for kind, price in prices.items() if any(amounts[kind])}


def best_range(fitted: list[Pair], most_saved: float) -> dict[str, Any]:
    """The narrowest range that holds FITTED_IN_RANGE of the pairs. Its ends are worked out as in model.rs."""

    def width(low: float, high: float, noise: float) -> tuple[float, float]:
        inside, widths = 0, []
        for pair in fitted:
            least, most = (1 / (1 - min((1 - 1 / pair.estimate()) * end, most_saved)) for end in (low, high))
            inside += least / noise <= pair.gain() <= most * noise
            widths.append(math.log(most / least * noise**2))
        return max(0, FITTED_IN_RANGE * len(fitted) - inside), mean(widths)

    steps = [[percent / 100 for percent in range(*span)] for span in ((20, 105, 5), (100, 205, 5), (100, 202, 2))]
    low, high, noise = min(itertools.product(*steps), key=lambda choice: width(*choice))
    return {"range": [low, high], "noise": noise}


@dataclass(frozen=True)
class Error:
    pairs: list[Pair]

    def places(self) -> tuple[int, int, int]:
        """How many gains lie below their range, in it and above it."""
        below = sum(pair.gain() < pair.estimate("low") for pair in self.pairs)
        above = sum(pair.gain() > pair.estimate("high") for pair in self.pairs)
        return below, len(self.pairs) - below - above, above

    def sizes(self) -> list[float]:
        return [math.exp(abs(math.log(pair.estimate() / pair.gain()))) - 1 for pair in self.pairs]

    def row(self, title: str) -> str:
        bias = geometric_mean(pair.estimate() / pair.gain() for pair in self.pairs)
        errors = [f"{median(self.sizes()):.0%}", f"{max(self.sizes()):.0%}", f"{bias:.2f}"]
        return f"| {' | '.join(map(str, [title, len(self.pairs), *self.places(), *errors]))} |"

    def sentence(self) -> str:
        below, inside, above = self.places()
        return (
            f"Of {len(self.pairs)} pairs of runs that the prices were not fitted to, {inside} had a gain within their "
            f"range, {above} above it and {below} below. The median error was {median(self.sizes()):.0%}, and the "
            f"largest {max(self.sizes()):.0%}."
        )


def show(sets: dict[str, list[Pair]]) -> None:
    print("| Job | Set | Measured | Estimated | Range |\n|---|---|---:|---:|---:|")
    for title, chosen in sets.items():
        for pair in chosen:
            ends = f"{pair.estimate('low'):.2f}x to {pair.estimate('high'):.2f}x"
            print(f"| {pair.name} | {title} | {pair.gain():.2f}x | {pair.estimate():.2f}x | {ends} |")
    print("\n| Pairs | Count | Below their range | In it | Above it | Median error | Largest | Estimated ÷ measured |")
    print("|---|" + "---:|" * 7, *(Error(chosen).row(title) for title, chosen in sets.items()), sep="\n")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    logs, model = Path(sys.argv[1]).resolve(), json.loads(PRICES.read_text())

    def save(changes: dict[str, Any]) -> None:
        model.update(changes)
        PRICES.write_text(json.dumps(model, indent=2) + "\n")

    fitted, held_out = pairs(logs)
    if not fitted or not held_out:
        sys.exit(f"there are {len(fitted)} pairs to fit and {len(held_out)} held out; record some of each")
    # The share leaves room for the largest gain, and is never less than the operators alone have measured.
    share = round(min(0.9, max(2 / 3, *((1 - 1 / pair.gain()) / MOST_OF_A_STAGE for pair in fitted))), 2)
    prices = model["seconds_saved"] | best_prices(fitted)
    unknown = "Their error has not been measured."
    save({"seconds_saved": prices, "saved_share": share, "most_saved": round((1 + share) / 2, 3), "error": unknown})
    save(best_range(pairs(logs)[0], model["most_saved"]))
    fitted, held_out = pairs(logs)
    save({"error": Error(held_out).sentence()})
    show({"Fitted": fitted, "Held out": held_out})
    print("\nWithout a price:", ", ".join(kind for kind, price in prices.items() if not price) or "nothing")


if __name__ == "__main__":
    main()
