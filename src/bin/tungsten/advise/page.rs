//! The reports as one page of HTML, which has no script and loads nothing.

use std::fmt::{self, Display, Formatter, Write};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;

use super::compare::Comparison;
use super::model::{Range, Time, is_priced, known_error};
use super::operators::Operator;
use super::report::{Advice, Query, Report};
use super::text::{CHANGES, changes, duration, gain, hours, or_unknown};
use crate::failure::{escape_controls, usage};
use crate::job::{Job, count};
use crate::output::OutputFile;

const DOCTYPE: &str = "<!DOCTYPE html>";

/// Opens the file for a page. It replaces only a page, since `--html logs/*` would otherwise destroy the first log.
pub fn create(path: &Path, job: &Job) -> Result<OutputFile> {
    if path == Path::new("-") {
        return Err(usage("standard output has the report as text; give --html a file"));
    }
    job.protect(path)?;
    let mut start = vec![];
    if path.is_file()
        && File::open(path)
            .and_then(|file| file.take(DOCTYPE.len() as u64).read_to_end(&mut start))
            .is_ok_and(|len| len > 0)
        && !start.eq_ignore_ascii_case(DOCTYPE.as_bytes())
    {
        return Err(usage(format!("--html would replace {path:?}, which is no page; name another file")));
    }
    OutputFile::create(Some(path), job.options.sync)
}

/// Any text that may come from a log. Everything else on the page is a constant or a number.
struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        escape_controls(self.0).chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

pub struct Page<'a, T>(pub &'a T);

fn begin(f: &mut Formatter<'_>, title: &str) -> fmt::Result {
    writeln!(
        f,
        "{DOCTYPE}\n<html lang=en><meta charset=utf-8>\n\
        <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
        <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
        <title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>",
        include_str!("page.css")
    )
}

fn list(f: &mut Formatter<'_>, lines: &[impl AsRef<str>]) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    f.write_str("<ul>")?;
    lines.iter().try_for_each(|line| write!(f, "<li>{}", Text(line.as_ref())))?;
    f.write_str("</ul>")
}

fn begin_table(f: &mut Formatter<'_>, subject: &str, figures: &[&str], bars: &str) -> fmt::Result {
    write!(f, "<div class=table><table><tr><th>{subject}")?;
    figures.iter().try_for_each(|figure| write!(f, "<th class=figure>{figure}"))?;
    writeln!(f, "<th class=bars>{bars}")
}

fn figures(f: &mut Formatter<'_>, figures: &[String]) -> fmt::Result {
    figures
        .iter()
        .try_for_each(|figure| write!(f, "<td class=figure>{}", Text(&figure.replace("->", "→"))))?;
    f.write_str("<td>")
}

fn part_name(operator: Operator) -> &'static str {
    if operator == Operator::Exchange { "shuffle" } else { operator.noun() }
}

fn legend(f: &mut Formatter<'_>) -> fmt::Result {
    let parts = Operator::ALL.into_iter().filter(|&it| is_priced(it)).map(|it| (it.noun(), part_name(it)));
    f.write_str("<p class=legend>")?;
    for (class, name) in parts.chain([("rest", "other work"), ("tungsten", "a run with Tungsten")]) {
        write!(f, "<span><i class={class}></i>{name}</span>")?;
    }
    writeln!(f, "</p>")
}

/// A bar of task time, which is full at `longest`. A run with Tungsten has no estimate to divide it by.
fn bar(f: &mut Formatter<'_>, seconds: f64, time: Option<Time>, longest: f64) -> fmt::Result {
    let parts = match time {
        Some(time) => {
            (Operator::ALL.iter().map(|&operator| (operator.noun(), part_name(operator), time.of(operator))))
                .chain([("rest", "other work", seconds - time.total())])
                .collect()
        }
        None => vec![("tungsten", "with Tungsten", seconds)],
    };
    f.write_str("<div class=bar>")?;
    for (class, name, seconds) in parts.into_iter().filter(|&(.., seconds)| seconds > 0.0) {
        let percent = 100.0 * seconds / longest;
        write!(
            f,
            "<span class={class} style=\"width:{percent:.2}%\" title=\"{name}: {}\"></span>",
            duration(seconds)
        )?;
    }
    writeln!(f, "</div>")
}

fn estimate(range: Option<Range>) -> String {
    range.map_or("ran with Tungsten".into(), gain)
}

fn longest<'a>(queries: impl IntoIterator<Item = &'a Query>) -> f64 {
    queries.into_iter().map(|query| query.usage.task_seconds).fold(0.0, f64::max)
}

fn summary(f: &mut Formatter<'_>, id: impl Display, advice: &Advice) -> fmt::Result {
    let version = advice.spark_version.as_deref().unwrap_or("of unknown version");
    writeln!(f, "<h2 id=run-{id}>{id}. <bdi>{}</bdi></h2>", Text(&advice.name))?;
    writeln!(f, "<p><small>Spark {}, in {}</small></p>", Text(version), Text(&advice.log))?;
    list(f, &advice.findings())
}

fn queries(f: &mut Formatter<'_>, advice: &Advice) -> fmt::Result {
    if !advice.queries.is_empty() {
        begin_table(f, "Query", &["wall time", "task time", "estimated gain"], "where the task time goes")?;
        let longest = longest(&advice.queries);
        for query in &advice.queries {
            write!(
                f,
                "<tr><td class=name><bdi>{}</bdi> <small>{}</small>",
                Text(&query.description),
                query.label()
            )?;
            list(f, &query.findings())?;
            let seconds = query.usage.task_seconds;
            figures(f, &[or_unknown(query.wall_seconds, duration), duration(seconds), estimate(query.gain)])?;
            bar(f, seconds, query.operator_seconds, longest)?;
        }
        writeln!(f, "</table></div>")?;
    }
    advice.omission().iter().try_for_each(|omission| writeln!(f, "<p><small>{omission}</small></p>"))
}

impl Display for Page<'_, Report> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { applications, problems, fleet } = self.0;
        begin(f, "What Tungsten would gain")?;
        let saving = fleet.saving().unwrap_or("No application is expected to gain".into());
        writeln!(f, "<p>{saving}.</p>\n<p class=error>{}</p>\n<h2>Ranking</h2>", known_error())?;
        legend(f)?;
        let titles = ["wall time", "core hours", "task time", "estimated gain"];
        begin_table(f, "Application", &titles, "where the task time goes, estimated")?;
        let longest = applications.iter().map(|advice| advice.usage.task_seconds).fold(0.0, f64::max);
        for (rank, advice) in (1..).zip(applications) {
            write!(
                f,
                "<tr><td class=name><a href=#run-{rank}>{rank}. <bdi>{}</bdi></a>",
                Text(&advice.name)
            )?;
            let (wall, held) =
                (or_unknown(advice.wall_seconds, duration), or_unknown(advice.core_hours, hours));
            figures(f, &[wall, held, duration(advice.usage.task_seconds), estimate(advice.gain)])?;
            bar(f, advice.usage.task_seconds, advice.operator_seconds, longest)?;
        }
        write!(f, "<tr><td><b>{}</b>", count(fleet.applications, "application"))?;
        figures(
            f,
            &[
                duration(fleet.wall_seconds),
                hours(fleet.core_hours),
                duration(fleet.task_seconds),
                String::new(),
            ],
        )?;
        writeln!(f, "</table></div>")?;
        if !problems.is_empty() {
            writeln!(f, "<h2>Not read</h2>")?;
            list(f, &problems.iter().map(|it| &it.problem).collect::<Vec<_>>())?;
        }
        (1..)
            .zip(applications)
            .try_for_each(|(rank, advice)| summary(f, rank, advice).and_then(|()| queries(f, advice)))
    }
}

impl Display for Page<'_, Comparison> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Comparison { before, after, queries, notes } = self.0;
        begin(f, "Before and after")?;
        writeln!(f, "<p>Core hours: {}</p>", self.0.core_hours().replace("->", "→"))?;
        list(f, notes)?;
        legend(f)?;
        begin_table(f, "Query", &CHANGES, "task time before, and after")?;
        write!(f, "<tr><td class=name><b>In all</b>")?;
        figures(f, &changes((before.wall_seconds, before.usage), (after.wall_seconds, after.usage)))?;
        let longest = longest(queries.iter().flat_map(|pair| [&pair.before, &pair.after]).flatten());
        for pair in queries {
            write!(f, "<tr><td class=name><bdi>{}</bdi>", Text(&pair.description))?;
            list(f, &pair.findings())?;
            let sides =
                [&pair.before, &pair.after].map(|side| side.as_ref().map(|it| (it.wall_seconds, it.usage)));
            figures(
                f,
                &sides[0].zip(sides[1]).map(|(before, after)| changes(before, after)).unwrap_or_default(),
            )?;
            for side in [&pair.before, &pair.after] {
                let (seconds, time) =
                    side.as_ref().map_or((0.0, None), |it| (it.usage.task_seconds, it.operator_seconds));
                bar(f, seconds, time, longest)?;
            }
        }
        writeln!(
            f,
            "</table></div>\n<p><small>The figures are measured. The parts of a bar are estimated.</small></p>"
        )?;
        summary(f, "Before", before)?;
        summary(f, "After", after)
    }
}
