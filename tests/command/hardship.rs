//! Real processes that are killed, or are short of disk, descriptors or address space.

use std::time::Instant;

use tungsten::testing::Rng;

use crate::support::*;

/// Each command, and how to print its output if that is whole.
const JOBS: [(&str, &str); 4] = [
    ("shuffle in.csv -k key -n 50 -o out", "tungsten read out"),
    ("split in.csv -k key -n 50 -o out", "test -e out/.tungsten-split && cat out/*"),
    ("sort in.csv -k key -o out", "cat out"),
    ("aggregate in.csv -k id --count --sorted -o out", "cat out"),
];

/// Runs `check` for each job, with its command line, its printer, and what that should print.
fn for_each_job(check: impl Fn(&Desk, &str, &str, &[u8])) {
    let text = to_csv(HEADER, &orders(40_000));
    for (job, print) in JOBS {
        let (desk, command) =
            (Desk::with("in.csv", &text), format!("tungsten {job} --overwrite --quiet --temp-dir ."));
        let expected = desk.bytes(&format!("{command}; {print}; rm -r out"));
        check(&desk, &command, print, &expected);
    }
}

#[track_caller]
fn assert_whole_or_refused_and_mended(desk: &Desk, command: &str, print: &str, expected: &[u8]) {
    let printed = desk.shell(print).output().unwrap();
    assert!(!printed.status.success() || printed.stdout == expected, "{command}");
    assert!(desk.bytes(&format!("({command}); {print}")) == expected, "{command}");
}

#[test]
fn after_a_kill_at_any_moment_the_output_is_whole_or_refused() {
    for_each_job(|desk, command, print, expected| {
        let (command, mut rng, began) = (format!("exec {command} --memory 1m"), Rng::new(1), Instant::now());
        desk.run(&command);
        let (whole_run, mut killed) = (began.elapsed(), 0);
        for round in 0..12 {
            if round % 2 == 0 {
                desk.run("rm -r out");
            }
            let mut child = desk.shell(&command).spawn().unwrap();
            std::thread::sleep(
                whole_run * rng.below(100 * round + 1).min(100) as u32 / 100 * (1 + rng.below(10) as u32)
                    / 10,
            );
            child.kill().unwrap();
            killed += usize::from(!child.wait().unwrap().success());
            assert_whole_or_refused_and_mended(desk, &command, print, expected);
        }
        assert!(
            killed > 0
                && desk
                    .list("")
                    .iter()
                    .all(|name| ["in.csv", "out"].contains(&&**name) || name.starts_with(".tungsten-"))
        );
    });
}

/// Random moments seldom fall between these calls, which are what replaces an earlier output.
#[test]
#[ignore = "needs `strace`; `make soak` runs it"]
fn a_kill_before_each_rename_and_removal_leaves_the_output_whole_or_refused() {
    for_each_job(|desk, command, print, expected| {
        desk.run(command);
        let mut kills = 0;
        for calls in ["/^rename", "unlink", "/^rmdir|^mkdir", "/linkat"] {
            let killer = |nth| {
                format!(
                    "strace -o /dev/null -e 'inject={calls}:signal=KILL:when={nth}' {command} --threads 1"
                )
            };
            for _ in (1..).take_while(|&nth| !desk.shell(&killer(nth)).output().unwrap().status.success()) {
                assert_whole_or_refused_and_mended(desk, command, print, expected);
                kills += 1;
                assert!(kills < 1000, "strace does not run the command");
            }
        }
        assert!(kills >= 2, "{command}");
    });
}

#[test]
fn thirty_two_descriptors_are_enough() {
    for_each_job(|desk, command, print, expected| {
        assert!(
            desk.bytes(&format!(
                "ulimit -n 32; {command} --memory 1m; {print}; {command} --threads 64; {print}"
            )) == expected.repeat(2)
        );
    });
}

#[test]
fn a_cap_on_address_space_lowers_the_number_of_threads() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(20_000)));
    desk.run(&format!(
        "ulimit -v 1000000; tungsten sort {} -k key --threads 32 --stats stats.json -o /dev/null",
        "in.csv ".repeat(30)
    ));
    assert!((2..8).contains(&desk.stat("threads")));
}

#[test]
fn a_cap_on_address_space_or_file_size_is_a_message() {
    for_each_job(|desk, command, print, expected| {
        let endless = command.replace("in.csv", "<(echo id,key; seq -f '%.0f,k' inf)");
        desk.fails(&format!("ulimit -v 40000; {endless} --memory 64g"), 1, &["--memory"]);
        desk.fails(&format!("ulimit -f 20; {command}"), 1, &["File too large"]);
        assert_eq!(desk.list(""), ["in.csv"]);
        assert!(desk.bytes(&format!("ulimit -v 400000; {command} --memory 16m; {print}")) == expected);
    });
}

#[test]
#[ignore = "needs `unshare` and user namespaces; `make soak` runs it"]
fn a_small_file_system_fills_up_and_is_left_empty() {
    for_each_job(|desk, command, _, _| {
        for memory in ["1m", "1g"] {
            let script = format!(
                "mount -t tmpfs -o size=200k tmpfs small; cd small; ln -s ../in.csv; {command} --memory {memory} || ls -A"
            );
            let output = desk
                .shell(&format!("mkdir -p small; unshare -rm bash -ec '{script}' 2>&1"))
                .output()
                .unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            assert!(
                printed.contains("free some")
                    && printed.ends_with("\nin.csv\n")
                    && printed.lines().count() == 2,
                "{printed}"
            );
        }
    });
}

/// A name is published only after its bytes are synced, and the record only after the names that it lists.
#[test]
#[ignore = "needs `strace`; `make soak` runs it"]
fn sync_comes_before_and_after_each_step_of_publishing() {
    for_each_job(|desk, command, _, _| {
        desk.run(&format!(
            "strace -f -y -o trace -e trace=fsync,/^rename,/^p?write {command} --sync --threads 1"
        ));
        let trace = desk.get("trace");
        let descriptor = |line: &str| Some(line.split_once('<')?.1.split_once('>')?.0.to_owned());
        let (mut dirty, mut steps) = (std::collections::BTreeSet::new(), String::new());
        for line in trace.lines() {
            if line.contains(" fsync(") {
                dirty.remove(&descriptor(line).unwrap());
                steps.push('s');
            } else if line.contains(" rename") {
                let is_last = ["\"out/manifest.json\"", "\"out/.tungsten-split\"", "\"out\""]
                    .iter()
                    .any(|name| line.contains(name));
                assert!(!is_last || dirty.is_empty(), "{dirty:?}");
                steps.push(if is_last { 'L' } else { 'r' });
            } else {
                dirty.extend(descriptor(line));
            }
        }
        assert!(steps.contains("sLs"), "{steps}");
    });
}
