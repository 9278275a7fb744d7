//! `sort` against a stable sort in memory.

use crate::support::*;

#[test]
fn every_budget_and_thread_count_gives_the_models_order() {
    let rows = orders(70_000);
    let desk = Desk::with_halves(&rows);
    let id = |row: &[String; 3]| row[0].parse::<u32>().unwrap();
    let (mut by_key, mut by_two) = (rows.clone(), rows.clone());
    by_key.sort_by(|a, b| a[1].cmp(&b[1]));
    by_two.sort_by(|a, b| b[2].cmp(&a[2]).then(id(b).cmp(&id(a))));
    let mut by_note = rows.clone();
    by_note.sort_by(|a, b| a[2].cmp(&b[2]));
    let mut unique = by_key.clone();
    unique.dedup_by(|a, b| a[1] == b[1]);
    for (keys, expected) in [
        ("-k key", by_key),
        ("-k note", by_note),
        ("-k note:desc -k 1:num:desc", by_two),
        ("-k key --unique", unique),
    ] {
        desk.under_every_budget(&format!("sort a.csv b.csv {keys}"), |printed| {
            assert!(printed == to_csv(HEADER, &expected), "{keys}")
        });
    }
}

#[test]
fn numbers_compare_exactly_and_empty_cells_are_lowest() {
    let desk = Desk::with(
        "in.csv",
        "n:x,at\n1e30,a\n 010 ,b\n,c\n-.5,d\n1000000000000000000000000000001,e\n10.0,f\nNA,g\n",
    );
    let order = |flags: &str| {
        desk.run(&format!(
            "tungsten sort in.csv --missing NA {flags} | tail -n +2 | cut -d, -f2 | tr -d '\\n'"
        ))
    };
    assert_eq!(["-k n:x:num", "-k n:x:desc:num", "-k 1:num -u"].map(order), ["cgdbfae", "eabfdcg", "cdbae"]);
    desk.fails("tungsten sort in.csv -k 1:num -o out.csv", 1, &["\"in.csv\", line 8", "\"NA\"", "--missing"]);
    assert_eq!(desk.list(""), ["in.csv"]);
}

#[test]
fn a_comma_in_a_number_is_settled_by_a_flag() {
    let desk = Desk::with("in.csv", "a;n\nx;1,500\ny;2\n");
    desk.fails("tungsten sort in.csv -k n:num", 1, &["line 2", "--decimal-comma", "--thousands"]);
    assert_eq!(desk.run("tungsten sort in.csv -k n:num --decimal-comma"), "a;n\nx;1,500\ny;2\n");
    assert_eq!(desk.run("tungsten sort in.csv -k n:num --thousands ,"), "a;n\ny;2\nx;1,500\n");
    desk.fails("tungsten sort in.csv -k n:num --thousands .", 2, &["--decimal-comma"]);
}

#[test]
fn lines_sort_in_place_and_from_a_pipe() {
    let desk = Desk::with("in.txt", "b\n\n\"a\nb");
    assert_eq!(desk.run("tungsten sort in.txt -k 1 -o in.txt; cat in.txt"), "\n\"a\nb\nb\n");
    assert_eq!(
        desk.run("tungsten sort - -k 1 -u --format lines < in.txt; tungsten sort /dev/null -k a"),
        "\n\"a\nb\n"
    );
}

#[test]
fn rows_of_an_eighth_of_the_budget_go_through_every_command() {
    let long = |letter: &str| format!("\"{}\"\"\",1\n", letter.repeat((2 << 20) - 6));
    let desk =
        Desk::with("in.csv", format!("a,b\n{}", ["d", "b", "a", "e", "c", "b", "g", "f"].map(long).concat()));
    for (command, expected) in [
        ("sort -k a -k b", "abbcdefg"),
        ("sort -k a:desc -u", "gfedcba"),
        ("aggregate -k a -k b --sum b --sorted", "abcdefg"),
    ] {
        let script = format!(
            "tungsten {command} in.csv --memory 16m --stats stats.json | tail -n +2 | cut -c2 | tr -d '\\n'"
        );
        assert_eq!(desk.run(&script), expected);
        assert!(desk.stat("spills") > 0 && desk.stat("peak_resident_bytes") <= 32 << 20);
    }
    assert_eq!(desk.run("tungsten split in.csv -k a --by-value -o out --memory 16m; ls out | wc -l"), "7\n");
    desk.fails("tungsten sort in.csv -k a --memory 15m", 1, &["line 2", "--memory"]);
}

#[test]
fn keys_may_be_natural_caseless_sliced_or_infinite() {
    for (key, sorted) in [
        ("1:natural", "a a0 a01 a1 a1b a2 a10 a100000000000000000000000000000000000000001 ab"),
        ("1:natural:nocase:desc", "File10 file9 FILE2"),
        ("1:nocase", "a B STRASSE straße strasse É é"),
        ("'1[1:3]'", "z éaa aabz aaba bb"),
        ("1:num", "-inf -1e400 1.5 Infinity"),
    ] {
        // Equal keys keep their order, so only the last key is moved to the front.
        let mut words: Vec<_> = sorted.split(' ').collect();
        words.rotate_right(if key == "1:nocase" { 2 } else { 1 });
        let printed = Desk::with("in.txt", words.join("\n")).run(&format!("tungsten sort in.txt -k {key}"));
        assert_eq!(printed.trim_end().replace('\n', " "), sorted, "{key}");
    }
    let desk = Desk::with("in.csv", "a[0:1],a\n2,x\n1,y\n");
    assert_eq!(desk.run("tungsten sort in.csv -k 'a[0:1]' --limit 1"), "a[0:1],a\n1,y\n");
}

#[test]
fn a_limit_spills_nothing_even_if_every_row_is_a_new_best() {
    let desk = Desk::with("in.csv", to_csv(HEADER, &orders(60_000)));
    let script =
        "tungsten sort in.csv -k id:num:desc --limit 2 --memory 1m --stats stats.json | grep -o '^[0-9]*,'";
    assert_eq!(
        (&*desk.run(script), desk.stat("spills"), desk.stat("records")),
        ("59999,\n59998,\n", 0, 60_000)
    );
}
