//! `advise` on logs that are made here in Spark's format. `tests/dist` gives it logs that Spark wrote.

use serde_json::{Value, json};
use tungsten::Codec;
use tungsten::testing::{SegmentEncoder, damaged_copies};

use crate::support::*;

const PLUGIN: &str = "dev.tungsten.spark.TungstenPlugin";
const END: &str = "{\"Event\":\"SparkListenerApplicationEnd\",\"Timestamp\":1}\n";

fn event(name: &str, fields: Value) -> String {
    format!("{{\"Event\":\"{name}\",{}\n", &fields.to_string()[1..])
}

fn start(name: &str, version: &str, settings: Value) -> String {
    event("SparkListenerLogStart", json!({"Spark Version": version}))
        + &event("SparkListenerEnvironmentUpdate", json!({"Spark Properties": settings}))
        + &event("SparkListenerApplicationStart", json!({"App Name": name, "App ID": "app-1"}))
}

fn node(text: &str, metric: (&str, i64), children: &[Value]) -> Value {
    let (name, metrics) =
        (text.split([' ', '(']).next(), [json!({"name": metric.0, "accumulatorId": metric.1})]);
    json!({"nodeName": name, "simpleString": text, "children": children, "metrics": metrics})
}

fn plan(root: Value) -> String {
    event("org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart", json!({"sparkPlanInfo": root}))
}

/// A task of ten seconds that reads and writes this many records, and adds them to each of `metrics`.
fn task(stage: i64, records: u64, spilled: u64, metrics: &[i64]) -> String {
    let updates: Vec<_> = metrics.iter().map(|id| json!({"ID": id, "Update": records.to_string()})).collect();
    let figures = json!({
        "Executor Run Time": 10_000,
        "Disk Bytes Spilled": spilled,
        "Shuffle Read Metrics": {"Total Records Read": records},
        "Shuffle Write Metrics": {"Shuffle Records Written": records, "Shuffle Bytes Written": 20 * records},
    });
    let fields = json!({"Stage ID": stage, "Task Info": {"Accumulables": updates}, "Task Metrics": figures});
    event("SparkListenerTaskEnd", fields)
}

fn stage(id: i64, tasks: &[String]) -> String {
    let info = json!({"Stage Info": {"Stage ID": id, "Stage Name": format!("save at Job.scala:{id}")}});
    event("SparkListenerStageSubmitted", info.clone())
        + &tasks.concat()
        + &event("SparkListenerStageCompleted", info)
}

/// A stage that groups, sorts and shuffles, with the given aggregate functions.
fn query(functions: &str, records: u64) -> String {
    let text = format!("HashAggregate(keys=[k#1], functions=[{functions}])");
    let aggregate = node(&text, ("number of output rows", 1), &[]);
    let sort = node("Sort [k#1 ASC]", ("sort time", 2), &[node("Project", ("none", 9), &[aggregate])]);
    let exchange = node("Exchange hashpartitioning(k#1, 200)", ("shuffle records written", 3), &[sort]);
    plan(exchange) + &stage(0, &[task(0, records, 0, &[1, 3]), task(0, records, 0, &[1, 3])])
}

fn plain_log() -> String {
    start("nightly", "4.3.0", json!({})) + &query("partial_sum(v#2)", 1_000_000) + END
}

fn advise(desk: &Desk, arguments: &str) -> Vec<Value> {
    let report: Value =
        serde_json::from_str(&desk.run(&format!("tungsten advise --json {arguments}"))).unwrap();
    report["applications"].as_array().unwrap().clone()
}

/// The advice on one log, without the log's name.
fn advice_on(log: impl AsRef<[u8]>) -> Value {
    let mut advice = advise(&Desk::with("log", log), "log").remove(0);
    advice["log"].take();
    advice
}

fn encoded(codec: Codec, text: &str) -> Vec<u8> {
    let mut stream = vec![];
    SegmentEncoder::new(codec, 1 << 10).encode(text.as_bytes(), &mut stream);
    stream
}

#[test]
fn work_is_counted_and_applications_are_ranked_by_it() {
    let desk =
        Desk::with("logs/a", start("light", "3.5.10", json!({})) + &query("partial_count(1)", 1000) + END);
    desk.put("logs/deeper/b", plain_log());
    desk.put("logs/c", start("objects", "4.0.5", json!({})) + &stage(0, &[task(0, 500_000, 0, &[])]));
    desk.put("logs/.a.crc", "crc");
    desk.put("logs/notes.txt", "no log");
    let [heavy, objects, light] = &advise(&desk, "logs logs/a")[..] else { panic!("three applications") };

    assert_eq!([&heavy["name"], &objects["name"], &light["name"]], ["nightly", "objects", "light"]);
    assert_eq!(heavy["task_seconds"], 20.0);
    for kind in ["shuffled_rows", "sorted_rows", "groups"] {
        assert_eq!([&heavy["work"][kind], &objects["work"][kind]], [2e6, 0.0], "{kind}");
    }
    assert_eq!(objects["work"]["shuffled_objects"], 5e5);
    let [low, likely, high] = ["low", "likely", "high"].map(|end| heavy["gain"][end].as_f64().unwrap());
    assert!(1.0 < low && low < likely && likely < high && light["gain"]["high"].as_f64().unwrap() < 1.01);
    assert_eq!([&heavy["finished"], &objects["finished"]], [true, false]);
    assert_eq!(heavy["settings"], json!([format!("spark.plugins={PLUGIN}"), "spark.tungsten.codec=packed"]));
    assert!(light["settings"][1].as_str().unwrap().starts_with("spark.shuffle.manager="));
}

#[test]
fn sparks_own_sort_time_counts() {
    let log =
        start("a", "4.3.0", json!({})) + &plan(node("Sort", ("sort time", 2), &[])) + &task(0, 4000, 0, &[2]);
    assert_eq!(advice_on(log)["work"]["sort_seconds"], 4.0);
}

#[test]
fn no_estimate_exceeds_the_time_that_a_stage_took() {
    let advice = advice_on(start("a", "4.3.0", json!({})) + &query("", u64::MAX / 20));
    assert!(
        advice["boundary_seconds"].as_f64().unwrap() < 20.0 && advice["gain"]["high"].as_f64().unwrap() < 5.1
    );
}

#[test]
fn what_would_fall_back_is_named_and_gains_nothing() {
    let log = |settings, functions| advice_on(start("a", "4.3.0", settings) + &query(functions, 1_000_000));
    let all_taken =
        log(json!({}), "merge_sum((v#2 + abs(1))) FILTER (WHERE (v#2 > 0)), partial_count(distinct v#2)");
    assert_eq!(all_taken["fallbacks"], json!([]));
    for (advice, what, reason) in [
        (log(json!({}), "partial_sum(v#2), partial_stddev(v#2)"), "aggregating stages", "function"),
        (log(json!({"spark.shuffle.manager": "com.Other"}), ""), "shuffles", "another manager"),
        (log(json!({"spark.shuffle.sort.io.plugin.class": "com.Other"}), ""), "shuffles", "plugin.class"),
    ] {
        assert_eq!(advice["fallbacks"][0]["what"], what);
        assert!(advice["fallbacks"][0]["reason"].as_str().unwrap().contains(reason));
        assert!(advice["gain"]["likely"].as_f64() < all_taken["gain"]["likely"].as_f64());
    }
    let sparks_own = log(json!({"spark.shuffle.manager": "sort"}), "");
    assert!(
        sparks_own["fallbacks"] == json!([])
            && sparks_own["settings"].to_string().contains("shuffle.manager=")
    );
    let lzf = log(json!({"spark.io.compression.codec": "lzf"}), "");
    assert!(lzf["fallbacks"][0]["reason"].as_str().unwrap().contains("without packed"));
}

#[test]
fn skewed_and_spilling_stages_are_named() {
    let tasks = |stage, largest, spilled| [10, 10, largest].map(|records| task(stage, records, spilled, &[]));
    let log =
        start("a", "4.3.0", json!({})) + &stage(1, &tasks(1, 49, 1 << 20)) + &stage(2, &tasks(2, 80, 0));
    let text = Desk::with("log", log).run("tungsten advise log | grep 'stage [12]'");
    assert_eq!(
        text,
        "  skewed: stage 2, \"save at Job.scala:2\": one task read 8x the others' mean, in 10.0 s\n  \
        spilled: stage 1, \"save at Job.scala:1\": 3.00 MiB\n"
    );
}

#[test]
fn a_run_with_tungsten_shows_what_was_taken_and_why_the_rest_was_not() {
    let report = json!({"Spark Properties": {
        "spark.plugins": PLUGIN,
        "spark.tungsten.report.setup": "Tungsten 0.1.0: codec lz4",
        "spark.tungsten.report.mapTasks": "12",
        "spark.tungsten.report.fallback.1": "*********(redacted)",
        "spark.tungsten.report.fallback.2": "2 sorts: a key is not deterministic",
    }});
    let log = start("a", "4.3.0", json!({"spark.plugins": PLUGIN})) + &query("", 5);
    let added_jar =
        event("SparkListenerEnvironmentUpdate", json!({"Spark Properties": {"spark.plugins": PLUGIN}}));
    assert!(advice_on(&log)["notes"].to_string().contains("no report"));
    let advice = advice_on(log + &event("SparkListenerEnvironmentUpdate", report) + &added_jar + END);
    assert_eq!((&advice["taken"]["map_tasks"], &advice["gain"]), (&json!(12), &Value::Null));
    assert_eq!(
        advice["fallbacks"],
        json!([{"count": 2, "what": "sorts", "reason": "a key is not deterministic"}])
    );
    assert_eq!(advice["settings"], json!(["spark.tungsten.codec=packed"]));
}

#[test]
fn every_codec_and_way_of_saving_gives_the_plain_logs_advice() {
    let (log, desk) = (plain_log(), Desk::with("plain", plain_log()));
    // A chunk of literals, then one of a literal and a match that overlaps it, which is twelve line feeds.
    let len = u16::try_from(log.len()).unwrap().to_be_bytes();
    let lzf = [b"ZV\0", &len[..], log.as_bytes(), b"ZV\x01\0\x05\0\x0c\0\n\xe0\x02\0"].concat();
    let windows = format!("\u{feff}{}", log.replace('\n', "\r\n")).into_bytes();
    let stored = [Codec::Lz4, Codec::Snappy, Codec::Zstd].map(|codec| encoded(codec, &log));
    for bytes in stored.into_iter().chain([lzf, windows, desk.bytes("gzip -c plain")]) {
        assert_eq!(advice_on(bytes), advice_on(&log));
    }
}

#[test]
fn a_rolling_log_is_read_in_the_order_of_its_numbers_from_its_compacted_file() {
    let (log, desk) = (plain_log(), Desk::with("logs/eventlog_v2_app/appstatus_app", ""));
    for (number, line) in (5..).zip(log.split_inclusive('\n')) {
        desk.put(&format!("logs/eventlog_v2_app/events_{number}_app.zstd"), encoded(Codec::Zstd, line));
    }
    assert_eq!(advise(&desk, "logs")[0]["work"], advice_on(&log)["work"]);
    desk.put("logs/eventlog_v2_app/events_1_other", &log);
    let named = advise(&desk, "logs/*/*");
    assert_eq!(
        named.iter().map(|it| it["notes"].to_string().contains("missing")).collect::<Vec<_>>(),
        [true, false]
    );
    desk.put("logs/eventlog_v2_app/events_10_app.zstd.compact", start("compacted", "4.3.0", json!({})));
    let advice = advise(&desk, "logs/eventlog_v2_app").remove(1);
    assert!(advice["task_seconds"] == 10.0 && advice["notes"].to_string().contains("compacted"));
}

#[test]
fn a_log_that_breaks_off_is_unfinished_and_a_damaged_one_is_an_error() {
    let log = start("a", "4.3.0", json!({}))
        + &stage(0, &(0..9000).map(|n| task(0, n, 0, &[])).collect::<Vec<_>>());
    let stored = [Codec::Lz4, Codec::Snappy, Codec::Zstd].map(|codec| encoded(codec, &log));
    for bytes in stored.iter().map(Vec::as_slice).chain([log.as_bytes()]) {
        let advice = advice_on(&bytes[..bytes.len() / 2]);
        assert!(
            (30e3..60e3).contains(&advice["task_seconds"].as_f64().unwrap()) && advice["finished"] == false
        );
    }
    let desk = Desk::with("logs/bad", plain_log().replace("\"Stage ID\":0", "\"Stage ID\":\"hunter2\""));
    desk.fails("tungsten advise logs/bad", 1, &["line 5", "logs/bad", "damaged"]);
    desk.put("logs/good", plain_log());
    let both = desk.run("tungsten advise logs 2>&1 || echo status $?");
    assert!(
        ["nightly", "not read: line 5", "status 1"].iter().all(|it| both.contains(it))
            && !both.contains("hunter2")
    );

    desk.put("logs.zip", "PK\x03\x04");
    desk.fails("tungsten advise logs.zip", 1, &["not a Spark event log", "unzip"]);
    desk.fails("mkdir empty; tungsten advise empty", 1, &["no event logs"]);
    desk.fails("tungsten advise missing", 1, &["cannot read \"missing\""]);
}

#[test]
fn no_damage_to_a_log_is_a_panic() {
    let (desk, line) = (Desk::new(), task(0, 7, 0, &[1]));
    let lzf = b"ZV\x01\0\x05\0\x0c\0\n\xe0\x02\0".to_vec();
    let sound = [line.clone().into_bytes(), encoded(Codec::Lz4, &line), encoded(Codec::Snappy, &line), lzf];
    for (number, damaged) in sound.iter().flat_map(|bytes| damaged_copies(bytes)).enumerate() {
        desk.put(&format!("logs/{number}"), damaged);
    }
    desk.fails("tungsten advise logs", 1, &["could not be read"]);
}

#[test]
fn neither_secrets_nor_terminal_escapes_are_printed() {
    let keys =
        ["spark.hadoop.fs.s3a.key", "spark.plugins", "spark.shuffle.manager", "spark.io.compression.codec"];
    let settings = keys.iter().map(|&key| (key, "hunter2")).collect();
    let desk =
        Desk::with("log", start("a\x1b[2J\nb", "4\x1b[2J", settings) + &query("hunter2('hunter2')", 5));
    for command in ["tungsten advise log", "tungsten advise log --json"] {
        let text = desk.run(command);
        assert!(
            text.contains("<those you have>") && !text.contains("hunter2") && !text.contains('\x1b'),
            "{text}"
        );
    }
}

#[test]
fn memory_stays_bounded_whatever_the_log_holds() {
    let (open, close) = ("{\"children\":[".repeat(50_000), "]}".repeat(50_000));
    let mut log = start("a", "4.3.0", json!({})) + &plan(json!("deep")).replace("\"deep\"", &(open + &close));
    log += &plan(json!({"simpleString": "x".repeat(40 << 20)}));
    // No stage ever completes, and every plan has new metrics.
    for id in 0..120_000 {
        log += &(plan(node("Exchange", ("shuffle records written", id), &[])) + &task(id, 1, 1, &[id]));
    }
    let desk = Desk::with("log", log);
    let advice = advise(&desk, "log --memory 1m --stats stats.json 2>warnings").remove(0);
    assert_eq!(advice["work"]["shuffled_rows"], 120e3);
    assert!(desk.get("warnings").contains("raise --memory"));
    assert!(desk.stat("peak_resident_bytes") <= 17 << 20, "{}", desk.stat("peak_resident_bytes"));
}
