//! Signals, closed pipes, full disks and the resident size.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use crate::support::*;

#[test]
fn a_signal_leaves_no_spill_and_the_same_command_then_succeeds() {
    let text = to_csv(HEADER, &orders(60_000));
    let command = "tungsten shuffle - -k key -n 9 -o out --memory 1m --temp-dir temp --stats stats.json";
    for (signal, left) in
        [(libc::SIGINT, &[][..]), (libc::SIGTERM, &[]), (libc::SIGHUP, &[]), (libc::SIGKILL, &["out"])]
    {
        let desk = Desk::with("in.csv", &text);
        let mut child = desk
            .shell(&format!("mkdir temp; exec env --default-signal {command}"))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let mut open_pipe = child.stdin.take().unwrap();
        open_pipe.write_all(&text).unwrap();
        desk.fails(&format!("{command} < in.csv"), 1, &["another tungsten"]);
        desk.run(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(
            (desk.list(""), desk.list("temp").len()),
            ([&["in.csv"], left, &["temp"]].concat().iter().map(|name| name.to_string()).collect(), 0)
        );
        desk.run(&format!("{command} < in.csv"));
        assert!(desk.stat("spills") > 0);
    }
}

#[test]
fn under_nohup_a_hangup_does_not_stop_the_job() {
    let desk = Desk::new();
    let mut child =
        desk.shell("exec nohup tungsten split -k key -n 2 -o out").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(&to_csv(HEADER, &orders(20_000))).unwrap();
    desk.run(&format!("kill -HUP {}", child.id()));
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(20_000)));
    assert_eq!(desk.run("tungsten shuffle in.csv -k key -n 9 -o out --quiet 2>&1"), "");
    assert_eq!(desk.run("tungsten read out 2> messages | head -1; cat messages"), "id,key,note\n");
    if cfg!(target_os = "linux") {
        desk.fails("tungsten read out -o /dev/full", 1, &["free some space"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_resident_size_stays_within_the_budget_and_16_mib() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(60_000)));
    for (mib, command) in [
        (16, "shuffle -k key -o out -n 2000 --threads 1"),
        (16, "shuffle -k key -o out -n 100000 --threads 64 --codec zstd"),
        (48, "shuffle -k key -o out -n 9 --threads 64 --codec none"),
        (48, "sort -k key -k id:num -o /dev/null --threads 64"),
        (16, "aggregate -k id -k note --mean id --sorted -o /dev/null --threads 64"),
        (8, "sort -k id --unique-by id --unique-by note -o out.zst --threads 64"),
        (8, "aggregate -k id --count-distinct key --last note --order-by 2 -o /dev/null --threads 64"),
        (16, "split -k key -o out -n 200 --threads 64"),
    ] {
        let inputs = "in.csv ".repeat(24);
        desk.run(&format!(
            "ulimit -n 128; tungsten {command} {inputs} --overwrite --stats stats.json --memory {mib}m"
        ));
        assert!(desk.stat("spills") > 0 && desk.stat("peak_memory_bytes") <= mib << 20);
        assert!(desk.stat("peak_resident_bytes") <= (mib + 16) << 20, "{}", desk.get("stats.json"));
    }
    desk.put("large.csv", to_csv(HEADER, &orders(500_000)));
    desk.run("tungsten join large.csv large.csv -k id --memory 16m --stats stats.json -o out.zst");
    assert!(desk.stat("spills") > 0 && desk.stat("peak_resident_bytes") <= 32 << 20);
}

#[test]
fn a_spilling_sort_ends_quietly_in_head_and_shares_its_temp_folders() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(60_000)));
    let sort = "tungsten sort in.csv -k id:num:desc --memory 1m --temp-dir one --temp-dir two";
    let script = format!(
        "mkdir one two; {sort} 2> messages | head -2 | cut -d, -f1; cat messages; cmp <({sort}) <({sort} --stats stats.json)"
    );
    assert_eq!(desk.run(&script), "id\n59999\n");
    assert!(desk.stat("spills") > 1 && desk.list("one").is_empty() && desk.list("two").is_empty());
}

#[test]
fn a_signal_leaves_the_file_that_was_to_be_replaced() {
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let desk = Desk::with("out.csv", "earlier");
        let mut child = desk
            .shell("exec tungsten sort - -k key -o out.csv --memory 1m --temp-dir .")
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.as_mut().unwrap().write_all(&to_csv(HEADER, &orders(60_000))).unwrap();
        desk.run(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!((desk.list(""), desk.get("out.csv")), (vec!["out.csv".into()], "earlier".into()));
    }
}
