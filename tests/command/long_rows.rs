//! Rows within the stated limits go through every command, and longer ones are refused at their line.

use tungsten::{MemoryManager, Sorter};

use crate::support::*;

/// `rows` rows of a `part`th of 8 MiB. Column `k` has each value twice, and `t` is long and starts with a number.
fn desk(part: usize, rows: usize) -> Desk {
    let tail = "x".repeat((8 << 20) / part - 10);
    let rows = (0..rows).map(|at| format!("{:02},{:02}{tail}\n", at / 2, at * 7 % rows));
    Desk::with("in.csv", format!("k,t\n{}", rows.collect::<String>()))
}

/// Asserts the first two bytes of the first row, and the number of rows.
fn check(desk: &Desk, cases: &[(&str, &str, usize)]) {
    for (command, first, rows) in cases {
        let script =
            format!("tungsten {command} in.csv --memory 8m --stats stats.json | tail -n +2 | cut -b-2");
        let printed = desk.run(&script);
        assert_eq!((&printed[..2], printed.lines().count()), (*first, *rows), "{command}");
        assert!(desk.stat("spills") > 0 && desk.stat("peak_resident_bytes") <= 24 << 20, "{command}");
    }
}

#[test]
fn rows_of_a_16th_may_be_keys_and_measures_three_times_over() {
    #[rustfmt::skip]
    check(&desk(16, 24), &[
        ("sort -k t:desc --limit 20 --unique", "08", 20),
        ("sort -k t:natural:nocase", "00", 24),
        ("sort -k t --unique-by t:nocase", "00", 24),
        ("sort --unique-by t --limit 4", "00", 4),
        ("aggregate -k t --count --order-by t:desc --limit 3", "23", 3),
        ("aggregate -k k --first t --last t --max t:text --order-by max_t:desc --limit 5", "08", 5),
        ("aggregate -k t --count-distinct t --first t --order-by t", "00", 24),
    ]);
}

#[test]
fn rows_of_an_eighth_pass_or_are_refused_at_their_line() {
    let desk = desk(8, 12);
    #[rustfmt::skip]
    check(&desk, &[
        ("sort -k t:nocase", "00", 12),
        ("sort -k t:desc --limit 3 --unique", "02", 3),
        ("sort -k k:desc --unique-by k", "05", 6),
        ("aggregate -k t --count --order-by t:desc --limit 3", "11", 3),
        ("aggregate -k k --first t --order-by first_t", "00", 6),
    ]);
    for command in ["sort -k t --unique-by t", "sort -k t -k t:desc", "aggregate -k t --first t"] {
        desk.fails(
            &format!("tungsten {command} in.csv --memory 8m"),
            1,
            &["line 2", "the limit", "--memory"],
        );
    }
}

#[test]
fn rows_of_a_32nd_are_joined() {
    #[rustfmt::skip]
    check(&desk(32, 40), &[
        ("join in.csv -k k --sorted --full", "00", 80),
        ("join in.csv -k t --sorted --full", "00", 40),
        ("join in.csv -k t:nocase -k k --sorted --left", "00", 40),
    ]);
}

#[test]
fn keys_of_a_32nd_of_the_least_memory_are_joined() {
    let long = |at: usize| format!("{:03},{:03}{}\n", at / 2, at * 7 % 61, "x".repeat((32 << 10) - 8));
    let desk = Desk::with("in.csv", format!("k,t\n{}", (0..61).map(long).collect::<String>()));
    let rows =
        |flags: &str| desk.run(&format!("tungsten join in.csv {flags} --memory 1m | tail -n +2 | wc -l"));
    for flags in ["-k t", "-k t --sorted", "-k t --sorted --full", "-k t:nocase -k k --left"] {
        assert_eq!(rows(&format!("in.csv {flags}")), "61\n", "{flags}");
    }
    // Some of these tables fill the memory before the first long row comes.
    for short_rows in (4_000..16_000).step_by(2_000) {
        desk.put(
            "short.csv",
            format!("k,t\n{}", (0..short_rows).map(|at| format!("{at},a{at}\n")).collect::<String>()),
        );
        assert_eq!(rows("short.csv -k t:nocase -k k --left"), "61\n", "{short_rows}");
    }
}

#[test]
fn a_table_that_fills_the_memory_gives_way_to_a_long_row() {
    let short = |at: usize| format!("{at:06},{}\n", "x".repeat(93));
    let rows = |count: usize| format!("k,t\n{}", (0..count).map(short).collect::<String>());
    let desk = Desk::with("few.csv", rows(186_000));
    let join = |tables: &str| {
        let lines =
            desk.run(&format!("tungsten join {tables} -k k:nocase --memory 32m --stats stats.json | wc -l"));
        (lines.trim().parse::<usize>().unwrap() - 1, desk.stat("spills") > 0)
    };
    desk.put("many.csv", rows(200_000));
    assert_eq!(join("many.csv few.csv --left"), (200_000, false));

    let long = format!("\"\"\"{}\",y\n", "X".repeat((1 << 20) - 6));
    desk.put("many.csv", rows(200_000) + &long + &short(7));
    assert_eq!(join("many.csv few.csv --left"), (200_002, true));
    assert_eq!(join("many.csv few.csv"), (186_001, true));
    assert_eq!(join("few.csv many.csv --left"), (186_001, true));
    assert_eq!(join("many.csv few.csv --full"), (200_002, true));
}

#[test]
fn long_rows_on_either_side_of_a_join_find_room_however_full_its_table_is() {
    let rows = |count: usize| (0..count).map(|at| format!("{at:06},{:093}\n", 0)).collect::<String>();
    let desk = Desk::with("few.csv", "");
    for (mebibytes, fills) in [(1, &[0, 1_500, 9_000][..]), (4, &[16_500, 19_000, 24_000, 30_000][..])] {
        // The keys need unquoting, and folding lengthens them by half.
        let long = |len: usize| format!("\"\"\"{}\",y\n", "Ⱥ".repeat((len - 6) / 2));
        let long = long(mebibytes * 29_000) + &long(mebibytes << 15);
        for (&fill, flags) in
            fills.iter().flat_map(|fill| ["k --full", "k:nocase --full", "k:nocase"].map(|it| (fill, it)))
        {
            for (in_few, in_many) in [(&long[..], ""), ("", &long[..]), (&long[..], &long[..])] {
                desk.put("few.csv", format!("k,t\n{}{in_few}", rows(fill)));
                desk.put("many.csv", format!("k,t\n{}{in_many}", rows(fill + 3_000)));
                let line = format!(
                    "tungsten join many.csv few.csv --header --memory {mebibytes}m -k {flags} | wc -l"
                );
                let expected = if flags.ends_with("--full") {
                    fill + 3_002
                } else {
                    fill + 2 * usize::from(in_few == in_many)
                };
                assert_eq!(
                    desk.run(&line),
                    format!("{}\n", expected + 1),
                    "{line}, {fill}, {}",
                    in_few.len()
                );
            }
        }
    }
}

#[test]
fn the_copies_of_a_long_key_do_not_stay_resident() {
    let rows = (0..6).map(|at| format!("{}{}\n", at * 5 % 6, "x".repeat((8 << 20) - 2)));
    let desk = Desk::with("in.txt", rows.collect::<String>());
    assert_eq!(
        desk.run("tungsten sort in.txt -k 1:desc -u --memory 64m --stats stats.json | cut -b1"),
        "5\n4\n3\n2\n1\n0\n"
    );
    assert!(desk.stat("spills") > 0 && desk.stat("peak_resident_bytes") <= 80 << 20);
}

#[test]
fn runs_that_can_be_merged_only_in_pairs_are_copied_once_per_level() {
    let (task, value) = (MemoryManager::new(512 << 10).task(), vec![7; 110 << 10]);
    let mut sorter = Sorter::builder().merge_width(32).spill_after_records(1).build(&task).unwrap();
    (0..=u8::MAX).rev().for_each(|key| sorter.write([key], &value).unwrap());
    let mut pairs = sorter.finish().unwrap();
    (0..=u8::MAX).for_each(|key| assert_eq!(pairs.next_pair().unwrap().unwrap().0, [key]));
    let copies = task.spilled_bytes() / (256 * value.len() as u64);
    assert!((2..=8).contains(&copies), "{copies}");
}

#[test]
fn more_runs_than_may_pile_up_wait_for_the_memory_of_the_reader() {
    let (task, value) = (MemoryManager::new(512 << 10).task(), vec![7; 110 << 10]);
    let mut sorter = Sorter::builder().merge_width(2).spill_after_records(1).build(&task).unwrap();
    let reader = task.reserve(200 << 10, "a test").unwrap();
    (0..40).rev().for_each(|key: u8| sorter.write([key], &value).unwrap());
    drop(reader);
    let mut pairs = sorter.finish().unwrap();
    (0..40).for_each(|key| assert_eq!(pairs.next_pair().unwrap().unwrap().0, [key]));
    assert!(pairs.metrics().spills > 32);
}

#[test]
fn measures_that_grow_to_the_limit_take_no_more_room_than_they_fill() {
    let row = |group, [a, b]: [usize; 2]| format!("{group},{},{}\n", "a".repeat(a), "b".repeat(b));
    let sizes = [[30_000, 5_000], [60_000, 0], [0, 40_000], [120_000, 0], [130_000, 0], [0, 50_000]];
    let rows = (0..16).flat_map(|at| sizes.map(|sizes| row(at % 8, sizes)));
    let desk = Desk::with("in.csv", format!("k,a,b\n{}", rows.collect::<String>()));
    let groups = (0..8).map(|group| row(group, [130_000, 50_000]));
    let printed = desk.run("tungsten aggregate in.csv -k k --last a --max b:text --sorted --memory 1m");
    assert!(printed == format!("k,last_a,max_b\n{}", groups.collect::<String>()));
}
