//! `advise` on logs that are made here in Spark's format. `tests/dist` gives it logs that Spark wrote.

mod queries;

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
        + &event(
            "SparkListenerApplicationStart",
            json!({"App Name": name, "App ID": "app-1", "Timestamp": 0}),
        )
}

fn node(text: &str, metric: (&str, i64), children: &[Value]) -> Value {
    let (name, metrics) =
        (text.split([' ', '(']).next(), [json!({"name": metric.0, "accumulatorId": metric.1})]);
    json!({"nodeName": name, "simpleString": text, "children": children, "metrics": metrics})
}

/// A SQL execution, and its job of stage 0.
fn plan(root: Value) -> String {
    let job = json!({"Job ID": 0, "Stage Infos": [{"Stage ID": 0, "Stage Name": ""}], "Properties": {"spark.sql.execution.id": "0"}});
    event(
        "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart",
        json!({"executionId": 0, "sparkPlanInfo": root}),
    ) + &event("SparkListenerJobStart", job)
}

/// A task of ten seconds that reads and writes this many records, and adds them to each of `metrics`.
fn task(stage: i64, records: u64, spilled: u64, metrics: &[i64]) -> String {
    let name =
        |id| [(2, "sort time"), (3, "shuffle records written")].iter().find(|it| it.0 == id).map(|it| it.1);
    let updates: Vec<_> = metrics
        .iter()
        .map(|&id| json!({"ID": id, "Name": name(id), "Update": records.to_string()}))
        .collect();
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
    start("nightly", "4.3.0", json!({})) + &query("partial_sum(v#2)", 3_000_000) + END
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
    desk.put("logs/c", start("objects", "4.0.5", json!({})) + &stage(0, &[task(0, 900_000, 0, &[])]));
    desk.put("logs/.a.crc", "crc");
    desk.put("logs/notes.txt", "no log");
    let [heavy, objects, light] = &advise(&desk, "logs logs/a")[..] else { panic!("three applications") };

    assert_eq!([&heavy["name"], &objects["name"], &light["name"]], ["nightly", "objects", "light"]);
    assert_eq!(heavy["task_seconds"], 20.0);
    for kind in ["shuffled_rows", "sorted_rows", "groups"] {
        assert_eq!([&heavy["work"][kind], &objects["work"][kind]], [6e6, 0.0], "{kind}");
    }
    assert_eq!(objects["work"]["shuffled_objects"], 9e5);
    let [low, likely, high] = ["low", "likely", "high"].map(|end| heavy["gain"][end].as_f64().unwrap());
    assert!(low < likely && likely < high && light["gain"]["likely"].as_f64().unwrap() < likely);
    assert_eq!([&heavy["finished"], &objects["finished"]], [true, false]);
    assert_eq!(heavy["settings"], json!([format!("spark.plugins={PLUGIN}"), "spark.tungsten.codec=packed"]));
    let on_spark_3 = advice_on(plain_log().replace("4.3.0", "3.5.10"));
    assert!(on_spark_3["settings"][1].as_str().unwrap().starts_with("spark.shuffle.manager="));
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
        advice["boundary_seconds"].as_f64().unwrap() < 20.0
            && advice["gain"]["likely"].as_f64().unwrap() < 20.0
    );
}

#[test]
fn what_would_fall_back_is_named_and_gains_nothing() {
    let log = |settings, functions| advice_on(start("a", "4.3.0", settings) + &query(functions, 3_000_000));
    let all_taken =
        log(json!({}), "merge_sum((v#2 + abs(1))) FILTER (WHERE (v#2 > 0)), partial_count(distinct v#2)");
    assert_eq!(all_taken["fallbacks"], json!([]));
    for (advice, what, reason) in [
        (log(json!({}), "partial_sum(v#2), partial_mine(v#2)"), "aggregates", "function mine"),
        (log(json!({"spark.shuffle.manager": "com.Other"}), ""), "shuffles", "another manager"),
        (log(json!({"spark.shuffle.sort.io.plugin.class": "com.Other"}), ""), "shuffles", "plugin.class"),
    ] {
        assert_eq!(advice["fallbacks"][0]["what"], what);
        assert!(advice["fallbacks"][0]["reason"].as_str().unwrap().contains(reason));
        let has_less_gain = advice["gain"]["likely"].as_f64() < all_taken["gain"]["likely"].as_f64();
        assert!(if what == "shuffles" { has_less_gain } else { advice["work"]["groups"] == 0.0 });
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
    desk.put("logs/eventlog_v2_app/events_11_app.zstd.compact", start("compacted", "4.3.0", json!({})));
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
    let desk = Desk::with(
        "log",
        start("a\x1b[2J\nb\u{9b}\u{202e}", "4\x1b[2J\u{9b}\u{202e}", settings)
            + &query("mine('hunter2')", 9_000_000)
            + &stage(1, &[task(1, 8_000, 0, &[2])]),
    );
    for command in ["tungsten advise log", "tungsten advise log --json"] {
        let text = desk.run(command);
        assert!(
            text.contains("<those you have>")
                && !text.contains("hunter2")
                && !text.contains(['\x1b', '\u{9b}', '\u{202e}']),
            "{text}"
        );
    }
    assert_eq!(advise(&desk, "log")[0]["name"], "a\x1b[2J b\u{9b}\u{202e}");
}

#[test]
fn a_text_that_is_cut_inside_a_character_is_no_damage() {
    for (cut, read) in
        [(r"\ud83d", "\u{fffd}"), (r"\uDE00\uD83D\uDE00", "\u{fffd}😀"), (r"\\ud83d", r"\ud83d"), ("é", "?")]
    {
        let log = plain_log().replace("nightly", cut).replace("v#2", cut).replace("Job.scala", cut);
        let advice = advice_on(log.chars().map(|c| c as u8).collect::<Vec<_>>());
        assert_eq!((&advice["name"], &advice["work"]["groups"]), (&json!(read), &json!(6e6)));
    }
}

#[test]
fn tasks_that_the_log_lacks_are_noted() {
    let missing = |more: &str| {
        let advice = advice_on(plain_log().replace("\"Stage Name", &format!("{more},\"Stage Name")));
        assert_eq!(advice["notes"].to_string().contains("lacks 2 tasks"), advice["missing_tasks"] == 2);
        advice["missing_tasks"].clone()
    };
    assert_eq!(missing(r#""Number of Tasks":4"#), 2);
    assert_eq!(missing(r#""Number of Tasks":2"#), 0);
    assert_eq!(missing(r#""Number of Tasks":4,"Failure Reason":"cancelled""#), 0);
    assert_eq!(missing(r#""Number of Tasks":4,"Stage Attempt ID":1"#), 0);
}

#[test]
fn no_skew_is_claimed_without_tasks_to_compare_with() {
    for records in [
        &[100_000, 0][..],
        &[100_000, 1],
        &[100_000, 0, 0, 0],
        &[9000, 8000, 9000, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ] {
        let tasks: Vec<_> = records.iter().map(|&records| task(0, records, 0, &[])).collect();
        assert_eq!(advice_on(start("a", "4.3.0", json!({})) + &stage(0, &tasks))["skewed_stages"], json!([]));
    }
}

#[test]
fn an_application_with_little_to_gain_is_told_so_and_gets_no_settings() {
    for records in [0, 1000] {
        let desk = Desk::with("log", start("a", "3.5.10", json!({})) + &query("", records) + END);
        let text = desk.run("tungsten advise log");
        assert!(text.contains("Not worth it") && !text.contains("set:") && !text.contains("x to "), "{text}");
    }
}

#[test]
fn another_shuffle_manager_is_kept_and_its_cost_is_named() {
    for version in ["3.5.10", "4.3.0"] {
        let log = |settings| advice_on(start("a", version, settings) + &query("", 10_000_000) + END);
        let (other, sparks) = (log(json!({"spark.shuffle.manager": "com.Other"})), log(json!({})));
        assert_eq!(other["settings"], json!([format!("spark.plugins={PLUGIN}")]));
        assert_eq!(other["queries"][0]["operators"], json!({"sort": 1, "aggregate": 1}));
        let gains = [&other, &sparks].map(|it| format!("{:.2}x", it["gain"]["likely"].as_f64().unwrap()));
        assert!(
            gains[0] != gains[1]
                && gains.iter().all(|gain| other["notes"][0].as_str().unwrap().contains(gain))
        );
    }
}

#[test]
fn a_run_that_spilled_is_given_a_size() {
    let advice = |more: &[(&str, &str)], spilled| {
        let ours = [
            ("spark.plugins", PLUGIN),
            ("spark.tungsten.report.setup", ""),
            ("spark.tungsten.report.spilledBytes", "1"),
        ];
        let executor = json!({"Executor ID": "1", "Timestamp": 0, "Executor Info": {"Total Cores": 4}});
        let log = start("a", "4.3.0", ours.iter().chain(more).copied().collect());
        advice_on(log + &event("SparkListenerExecutorAdded", executor) + &task(0, 1, spilled, &[]) + END)
    };
    let off_heap = [("spark.memory.offHeap.enabled", "true"), ("spark.memory.offHeap.size", "2147483648")];
    for (settings, size) in [
        (&[("spark.executor.memory", "8g")][..], "spark.executor.memory=15g"),
        (&[("spark.executor.memory", "8192"), ("spark.task.cpus", "2")], "spark.executor.memory=12g"),
        (&[("spark.master", "local[4]"), ("spark.driver.memory", "4G")], "spark.driver.memory=11g"),
        (&off_heap, "spark.memory.offHeap.size=6g"),
    ] {
        assert_eq!(advice(settings, 1 << 30)["settings"][1], size);
    }
    let hopeless = advice(&[], 1 << 40);
    assert!(hopeless["settings"][1].is_null() && hopeless["notes"].to_string().contains("more tasks"));
}

#[test]
fn a_rolled_databricks_folder_is_one_application() {
    let (log, desk) =
        (plain_log().replace("SparkListenerLogStart", "DBCEventLoggingListenerMetadata"), Desk::new());
    let lines: Vec<_> = log.split_inclusive('\n').collect();
    for cluster in ["a", "b"] {
        desk.put(&format!("{cluster}/eventlog-2025-06-14--20-00"), lines[..4].concat());
        desk.put(&format!("{cluster}/eventlog-2025-06-14--21-00"), lines[4..7].concat());
        desk.put(&format!("{cluster}/eventlog"), lines[7..].concat());
    }
    desk.run("gzip */eventlog-*");
    let mut both = advise(&desk, "a b/*");
    assert_eq!(both.iter_mut().map(|advice| advice["log"].take()).collect::<Vec<_>>(), ["a", "b"]);
    assert_eq!(both, [advice_on(plain_log()), advice_on(plain_log())]);
}

#[test]
fn a_wide_and_deep_plan_needs_no_stack_of_the_shells() {
    let scans: Vec<_> = (10..40_000).map(|id| node("Scan", ("number of output rows", id), &[])).collect();
    let (sorts, union) =
        ("{\"nodeName\":\"Sort\",\"children\":[".repeat(200), node("Union", ("none", 1), &scans));
    let wide = format!("{sorts}{union}{}", "]}".repeat(200));
    let deep = "{\"children\":[".repeat(50_000) + &"]}".repeat(50_000);
    let plans = [deep, wide].map(|root| plan(json!("root")).replace("\"root\"", &root)).concat();
    let desk = Desk::with("log", start("a", "4.3.0", json!({})) + &plans + &task(0, 7, 0, &[10, 39_999]));
    let text = desk.run("ulimit -s 256; tungsten advise log --json --memory 256m");
    assert!(text.contains("\"sorted_rows\": 2800.0"), "{text}");
}

#[test]
fn memory_stays_bounded_whatever_the_log_holds() {
    let (open, close) = ("{\"children\":[".repeat(50_000), "]}".repeat(50_000));
    let mut log = start("a", "4.3.0", json!({})) + &plan(json!("deep")).replace("\"deep\"", &(open + &close));
    log += &plan(json!({"simpleString": "x".repeat(40 << 20)}));
    // No stage ever completes, and every plan has new metrics.
    for id in 0..120_000 {
        log += &(plan(node("Exchange", ("shuffle records written", id), &[])) + &task(id, 1, 1, &[3]));
    }
    let desk = Desk::with("log", log);
    let advice = advise(&desk, "log --memory 1m --stats stats.json 2>warnings").remove(0);
    assert_eq!(advice["work"]["shuffled_rows"], 120e3);
    assert!(desk.get("warnings").contains("raise --memory"));
    assert!(desk.stat("peak_resident_bytes") <= 17 << 20, "{}", desk.stat("peak_resident_bytes"));
}
