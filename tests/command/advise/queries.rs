//! The report by query, comparisons and the page. `record.py` had Spark write the two logs here.

use super::*;

fn recorded() -> Desk {
    let desk = Desk::with("stock", include_bytes!("stock.gz"));
    desk.put("tungsten", include_bytes!("tungsten.gz"));
    desk
}

fn comparison(desk: &Desk, before: &str, after: &str) -> Value {
    serde_json::from_str(&desk.run(&format!("tungsten advise --json --before {before} --after {after}")))
        .unwrap()
}

fn described<'a>(queries: &'a Value, description: &str) -> &'a Value {
    queries.as_array().unwrap().iter().find(|query| query["description"] == description).unwrap()
}

/// A job outside SQL, of one task.
fn job(id: i64, description: &str, records: u64) -> String {
    let stages = [json!({"Stage ID": id, "Stage Name": "count at a.py:1"})];
    let properties = json!({"spark.job.description": Some(description).filter(|it| !it.is_empty())});
    let fields =
        json!({"Job ID": id, "Submission Time": 1000, "Stage Infos": stages, "Properties": properties});
    event("SparkListenerJobStart", fields)
        + &stage(id, &[task(id, records, 0, &[])])
        + &event("SparkListenerJobEnd", json!({"Job ID": id, "Completion Time": 4000}))
}

#[test]
fn what_is_foretold_of_each_query_is_what_the_plug_in_then_took() {
    let both = comparison(&recorded(), "stock", "tungsten");
    assert_eq!(both["notes"], json!([]));
    // A plan's text shows no collation, so only the plug-in can give this reason.
    let collated = &described(&both["queries"], "collated")["after"]["fallbacks"][0];
    assert!(collated["what"] == "sorts" && collated["reason"].as_str().unwrap().contains("UTF8_LCASE"));
    for pair in both["queries"].as_array().unwrap().iter().filter(|pair| pair["description"] != "collated") {
        // A join, a top-N and a sort aggregate do without the sorts that Spark has for them.
        let [before, after] = ["before", "after"].map(|side| {
            let mut operators = pair[side]["operators"].as_object().unwrap().clone();
            operators.remove("sort");
            (operators, &pair[side]["fallbacks"])
        });
        assert_eq!(before, after, "{}", pair["description"]);
    }
    for (description, operators) in [
        ("sums", json!({"exchange": 1, "aggregate": 2})),
        ("no keys", json!({})),
        ("lists", json!({"exchange": 1, "aggregate": 2})),
        ("strings", json!({"exchange": 1, "sort": 2, "aggregate": 2})),
        ("join", json!({"exchange": 2, "sort": 2, "join": 1})),
        ("hash join", json!({"exchange": 2, "join": 1})),
        ("broadcast join", json!({})),
        ("window", json!({"exchange": 1, "sort": 1, "window": 1})),
        ("deviations", json!({"exchange": 1, "sort": 1})),
        ("latest", json!({"exchange": 1, "sort": 2, "window": 1, "topN": 2})),
        ("top ten", json!({"topN": 1})),
        ("fill the cache", json!({"exchange": 1, "aggregate": 2})),
        ("read the cache", json!({})),
    ] {
        assert_eq!(
            described(&both["queries"], description)["before"]["operators"],
            operators,
            "{description}"
        );
    }
    assert_eq!(
        described(&both["queries"], "deviations")["before"]["fallbacks"],
        both["after"]["fallbacks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["what"] == "windows")
            .cloned()
            .collect::<Value>()
    );
}

#[test]
fn the_rows_of_each_operator_are_counted_and_a_caches_are_not_objects() {
    let advice = advise(&recorded(), "stock --queries 99").remove(0);
    let kinds =
        ["joined_rows", "windowed_rows", "ranked_rows", "folded_rows", "probing_rows", "shuffled_objects"];
    assert_eq!(kinds.map(|kind| &advice["work"][kind]), [4000.0, 1010.0, 2020.0, 2040.0, 10.0, 0.0]);
    let tasks = advice["queries"].as_array().unwrap().iter().map(|query| query["tasks"].as_u64().unwrap());
    assert_eq!((&advice["tasks"], &advice["missing_tasks"]), (&json!(tasks.sum::<u64>()), &json!(0)));
    let hours = 2.0 * advice["wall_seconds"].as_f64().unwrap() / 3600.0;
    assert!((0.5 * hours..=hours).contains(&advice["core_hours"].as_f64().unwrap()));
}

#[test]
fn a_function_is_named_but_never_a_string_that_looks_like_one() {
    let reasons = |text: &str| {
        let log = start("a", "4.3.0", json!({})) + &plan(node(text, ("none", 1), &[])) + &task(0, 1, 0, &[]);
        advice_on(log)["queries"][0]["fallbacks"][0]["reason"].clone()
    };
    let window = |call| format!("Window [{call} windowspecdefinition(k#1, frame(a, b$())) AS c#2], [f(k#1)]");
    for fit in ["sum(g(v#1)) FILTER (WHERE h(v#1))", "row_number()", "max(concat(:), secret(, v#1))x)"] {
        assert_eq!(reasons(&window(fit)), Value::Null, "{fit}");
    }
    assert_eq!(reasons(&window("median(max(v#1))")), "Tungsten lacks the function median in a window");
    let aggregate = |calls| format!("HashAggregate(keys=[f(k#1)], functions=[{calls}])");
    assert_eq!(reasons(&aggregate("max(concat(:), secret(v#1)))")), Value::Null);
    assert_eq!(reasons(&aggregate("sum(v#1), merge_mine(v#1)")), "Tungsten lacks the function mine");
}

#[test]
fn a_query_shows_the_plug_ins_own_reason_where_its_details_have_one() {
    let sort = node("Sort [k#1 ASC]", ("sort time", 2), &[]);
    let reason = |details: &str| {
        let update = json!({"executionId": 0, "physicalPlanDescription": details, "sparkPlanInfo": sort});
        let log = start("a", "4.3.0", json!({"spark.plugins": PLUGIN}))
            + &plan(sort.clone())
            + &task(0, 1, 0, &[])
            + &event("SparkListenerSQLAdaptiveExecutionUpdate", update)
            + &event("SparkListenerSQLExecutionEnd", json!({"executionId": 0}));
        advice_on(log)["queries"][0]["fallbacks"].clone()
    };
    let tree =
        "Exchange [Spark, nothing to take: one partition]\n  Sort [Spark, a fallback: a key is collated]\n";
    let sorts = |reason| json!([{"count": 1, "what": "sorts", "reason": reason}]);
    assert_eq!(reason(&format!("Sort\n== Tungsten ==\n{tree}")), sorts("a key is collated"));
    assert_eq!(reason(tree), sorts("the plan does not show why"));
}

#[test]
fn times_are_added_up_for_queries_applications_and_the_fleet() {
    let executor = |id: &str, hour: u64, cores: Option<u64>| {
        let name =
            if cores.is_some() { "SparkListenerExecutorAdded" } else { "SparkListenerExecutorRemoved" };
        let info = cores.map(|cores| json!({"Total Cores": cores}));
        event(name, json!({"Executor ID": id, "Timestamp": hour * 3_600_000, "Executor Info": info}))
    };
    let log = start("a", "4.3.0", json!({}))
        + &[executor("1", 0, Some(4)), executor("2", 1, Some(8)), executor("1", 2, None)].concat()
        + &[job(0, "load", 3_000_000), job(1, "", 3_000_000), job(2, "last", 3_000_000)].concat()
        + &event("SparkListenerApplicationEnd", json!({"Timestamp": 3 * 3_600_000}));
    let desk = Desk::with("logs/a", &log);
    desk.put("logs/b", &log);
    let (text, advice) = (desk.run("tungsten advise logs --queries 2"), advice_on(&log));
    let [low, high] = ["low", "high"].map(|end| advice["gain"][end].as_f64().unwrap());
    for line in [
        "  wall time: 3.0 h, core hours: 24.0, task time: 30.0 s, about ",
        &format!("  job 0, \"load\": wall time 3.0 s, task time 10.0 s, {low:.2}x to {high:.2}x\n"),
        "  job 1, \"count at a.py:1\": wall",
        "  and 1 more with less task time",
        "2 applications: wall time 6.0 h, core hours 48.0, task time 60.0 s\n",
        &format!("2 applications would save {:.1} s to {:.1} s", 60.0 - 60.0 / low, 60.0 - 60.0 / high),
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
}

#[test]
fn runs_pair_by_description_and_then_by_order() {
    let run = |jobs: &[(&str, u64)]| {
        let jobs = (0..).zip(jobs).map(|(id, &(description, records))| job(id, description, records));
        start("a", "4.3.0", json!({})) + &jobs.collect::<String>() + END
    };
    let desk = Desk::with("logs/a", run(&[("x", 1), ("gone", 2), ("x", 3)]));
    desk.put("logs/b", run(&[("new", 4), ("x", 5), ("x", 6), ("x", 7)]));
    let both = comparison(&desk, "logs/a", "logs/b");
    let pairs = both["queries"].as_array().unwrap().iter();
    let bytes: Value = pairs
        .map(|it| json!([it["description"], it["before"]["shuffle_bytes"], it["after"]["shuffle_bytes"]]))
        .collect();
    assert_eq!(
        bytes,
        json!([["gone", 40, null], ["x", 20, 100], ["x", 60, 120], ["new", null, 80], ["x", null, 140]])
    );
    let text = desk.run("tungsten advise --before logs/a --after logs/b");
    for phrase in
        ["task time: 30.0 s -> 40.0 s (0.75x)", "shuffled: 60 B -> 120 B", "only before", "may be wrong"]
    {
        assert!(text.contains(phrase), "{phrase} in {text}");
    }
    desk.fails("tungsten advise --before logs --after logs/b", 2, &["--before takes one run", "2 logs"]);
    desk.fails("tungsten advise --before logs/a", 2, &["--after"]);
    desk.fails("echo no >c; tungsten advise --before logs/a --after c", 1, &["not a Spark event log"]);
}

#[test]
fn a_page_holds_a_logs_text_as_text_and_replaces_only_a_page() {
    let markup = "<img src=x>\"&";
    let settings = json!({"spark.plugins": PLUGIN, "spark.tungsten.report.setup": markup,
        "spark.tungsten.report.fallback.1": format!("1 {markup}: {markup}")});
    let desk = Desk::with("<img", start(markup, markup, settings) + &job(0, markup, 5));
    for logs in ["'<img'", "--before '<img' --after '<img'"] {
        let page = desk.run(&format!("tungsten advise {logs} --html page >text; cat page"));
        assert!(!page.contains("<img") && page.contains("&#60;img src=x&#62;&#34;&#38;"), "{page}");
    }
    desk.fails("tungsten advise page --html '<img'", 2, &["would replace", "no page"]);
    desk.fails("tungsten advise '<img' --html -", 2, &["give --html a file"]);
}
