//! `shuffle` and `read`, against a stable sort by Spark's hash.

use tungsten::SqlHash;

use crate::support::*;

#[test]
fn any_budget_thread_count_and_codec_gives_the_models_rows() {
    let mut rows = orders(100_000);
    let desk = Desk::with("in.csv", to_csv(HEADER, &rows));
    rows.sort_by_cached_key(|row| SqlHash::new().bytes(row[1].as_bytes()).partition(2000));
    for (flags, threads, spills) in [
        ("--memory 1m --threads 4", 1, true),
        ("--memory 8m --threads 2 --codec none", 2, true),
        ("--memory 8m --threads 2 --codec zstd", 2, false),
        ("--memory 256m --threads 3 --codec snappy --sync", 3, false),
        ("--memory 256m --threads 1 --codec none", 1, false),
    ] {
        desk.run(&format!(
            "tungsten shuffle in.csv -k key -n 2000 -o out --overwrite --stats stats.json {flags}"
        ));
        assert_eq!(
            (desk.stat("records"), desk.stat("threads"), desk.stat("spills") > 0),
            (100_000, threads, spills)
        );
        assert_eq!(desk.list("out").len() as u64, 3 * threads + 1);
        assert!(desk.bytes("tungsten read out") == to_csv(HEADER, &rows), "{flags}");
    }
}

#[test]
fn keys_go_where_spark_sql_sends_strings() {
    let desk = Desk::with("in.csv", "k,v\nabc,1\n\"abc\",2\n,3\n日本語,4\n");
    desk.run("tungsten shuffle in.csv -k 1 -n 200 -o out");
    assert_eq!(desk.run("tungsten read out -p 156"), "k,v\nabc,1\n\"abc\",2\n");
    assert_eq!(desk.run("tungsten read out -p 157..173"), "k,v\n日本語,4\n,3\n");
    assert_eq!(desk.run("tungsten read out -p 0"), "k,v\n");
    desk.fails("tungsten read out -p 200", 2, &["partitions 0 to 199"]);

    let partition = SqlHash::new().bytes(b"4").bytes("日本語".as_bytes()).partition(200);
    desk.run("tungsten shuffle in.csv -k v -k k -n 200 -o two");
    assert_eq!(desk.run(&format!("tungsten read two -p {partition}")), "k,v\n日本語,4\n");
}

#[test]
fn a_row_of_an_eighth_of_the_budget_passes_on_any_thread_count() {
    let long = format!("\"{}\",x\n", "\"\"".repeat((1 << 20) - 2));
    let text = format!("k,v\n{}{long}", "a,b\n".repeat(1 << 20));
    let desk = Desk::with("in.csv", &text);
    desk.run("tungsten shuffle in.csv -k k -n 1 -o out --memory 16m --threads 4");
    assert!(desk.run("tungsten read out --memory 16m") == text);
    desk.fails("tungsten shuffle in.csv -k k -n 1 -o small --memory 8m", 1, &["line 1048578", "--memory"]);
}
