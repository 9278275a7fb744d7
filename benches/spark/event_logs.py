"""Cuts the event log of a long-lived side into one log for each run, as if each run were an application."""

import json
import re
from pathlib import Path

from sides import Answer, Rounds, Side

# The events that describe the application, which every run's log needs.
HEADER = {f"SparkListener{name}" for name in ("LogStart", "EnvironmentUpdate", "ApplicationStart", "ExecutorAdded")}


def settings(folder: Path | None) -> list[str]:
    if not folder:
        return []
    (folder / "whole").mkdir(parents=True, exist_ok=True)
    plain = ["enabled=true", f"dir={folder / 'whole'}", "compress=false", "rolling.enabled=false"]
    return [f"spark.eventLog.{setting}" for setting in plain]


def keep(folder: Path, job: str, sides: list[Side], rounds: Rounds) -> None:
    """Writes FOLDER/JOB/SIDE/RUN for each timed run, and last FOLDER/JOB/title, which says that the job is done."""
    for side, answers in zip(sides, rounds.answers, strict=True):
        runs = folder / file_name(job) / file_name(side.name)
        runs.mkdir(parents=True, exist_ok=True)
        whole = (folder / "whole" / f"{answers[0]['app']}.inprogress").read_text().splitlines(keepends=True)
        for number, answer in enumerate(answers):
            (runs / str(number)).write_text("".join(events_of(answer, whole)))
    (folder / file_name(job) / "title").write_text(job)


def file_name(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.replace(",", "").lower()))


def events_of(answer: Answer, lines: list[str]) -> list[str]:
    began, kept, inside = int(answer["began_at"] * 1000), [], False
    for line in lines:
        name = line.split('"', 4)[3]
        if name.endswith(("JobStart", "SQLExecutionStart")):
            event = json.loads(line)
            inside = began <= event.get("Submission Time", event.get("time")) <= began + answer["seconds"] * 1000
        if inside or name in HEADER:
            kept.append(line)
    return kept
