//! `advise` on any bytes, and on a real event log with values and events changed: a report or an error.
#![no_main]
#![allow(dead_code, unused_imports)]

include!("command/modules.rs");

use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

use clap::Parser;
use serde_json::{Value, json};

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    advise: advise::Advise,
    #[command(flatten)]
    job: job::JobOptions,
}

/// The lines of the first queries of a run with the plug-in.
static EVENTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let text = flate2::read::GzDecoder::new(&include_bytes!("../../tests/command/advise/tungsten.gz")[..]);
    BufReader::new(text).lines().take(48).map(Result::unwrap).collect()
});

/// The value that `path` leads to, with a step for each level.
fn follow<'a>(value: &'a mut Value, path: &[u8]) -> &'a mut Value {
    let len = value.as_array().map(Vec::len).or(value.as_object().map(|it| it.len())).unwrap_or(0);
    let Some((&step, rest)) = path.split_first().filter(|_| len > 0) else { return value };
    match value {
        Value::Array(elements) => follow(&mut elements[usize::from(step) % len], rest),
        Value::Object(fields) => follow(fields.values_mut().nth(usize::from(step) % len).unwrap(), rest),
        _ => unreachable!("only those have a length"),
    }
}

fn with_value(line: &str, path: &[u8], value: &Value) -> String {
    let mut event: Value = serde_json::from_str(line).unwrap();
    *follow(&mut event, path) = value.clone();
    // The reader expects an event's name first, as Spark writes it.
    let name = event.as_object_mut().unwrap().remove("Event").unwrap();
    format!("{{\"Event\":{name},{}", &event.to_string()[1..])
}

fn edited_log(edits: &[(u8, [u8; 6], u8, &str)]) -> Vec<u8> {
    let mut events = EVENTS.clone();
    for &(event, path, kind, text) in edits.iter().take(8) {
        let (event, other) = (usize::from(event) % events.len(), usize::from(path[0]) % events.len());
        let values = [
            json!(0),
            json!(-1),
            json!(i64::MAX),
            json!(u64::MAX),
            json!(1e308),
            json!(null),
            json!([]),
            json!(text),
        ];
        match values.get(usize::from(kind % 10)) {
            Some(value) => events[event] = with_value(&events[event], &path, value),
            None if kind % 2 == 0 => events.swap(event, other),
            None => events[event] = events[other].clone(),
        }
    }
    (events.join("\n") + "\n").into_bytes()
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<(u8, [u8; 6], u8, &str)>, &[u8])| {
    let (mode, edits, bytes) = input;
    let folder = tempfile::tempdir().unwrap();
    let [log, page] = ["log", "page.html"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&log, if mode & 1 == 0 { edited_log(&edits) } else { bytes.to_vec() }).unwrap();
    let logs = if mode & 2 == 0 { &[&log[..]][..] } else { &["--before", &log, "--after", &log] };
    let format = if mode & 4 == 0 { &["--json"][..] } else { &["--html", &page] };
    let arguments = Arguments::parse_from([&["advise", "--memory", "64m"], logs, format].concat());
    let outcome = arguments.advise.run(job::Job::new(arguments.job).unwrap());
    assert!(outcome.is_ok() || mode & 1 == 1 || !edits.is_empty(), "{outcome:?}");
});
