//! Numbers and dates as people write them give the plain file's result, or a refusal that names both readings.

use crate::support::*;

/// The file has a column `id` of letters from `a` on, and a column `v` of the `values`.
fn column(values: &[&str]) -> Desk {
    let rows = ('a'..).zip(values).map(|(id, value)| format!("{id};{value}\n"));
    Desk::with("in.csv", format!("id;v\n{}", rows.collect::<String>()))
}

/// The letters of the rows that `sort` prints.
fn order(desk: &Desk, flags: &str) -> String {
    desk.run(&format!("tungsten sort in.csv {flags} | tail -n +2 | cut -c1 | tr -d '\\n'"))
}

/// More rows than are looked at before a job starts, all with the `early` value, and then one with the `late` one.
fn long_column(early: &str, late: &str) -> Desk {
    Desk::with("in.csv", format!("id;v\n{}z;{late}\n", format!("a;{early}\n").repeat(5000)))
}

#[test]
fn dates_order_by_time_in_every_command() {
    for dates in [
        ["2024/03/05", "2023/12/25", "", "2024/1/31"],
        ["5 Mar 2024", "25 Dec 2023", "", "31 Jan 2024"],
        ["05.03.2024", "12.12.2023", "", "11.01.2024"],
        ["3/5/2024", "12/25/2023", "", "1/31/2024"],
        ["3/5/24", "12/25/23", "", "1/31/24"],
        ["05/03/2024", "25/12/2023", "", "31/01/2024"],
        ["March 5th, 2024", "2023-12-25", "", "31-Jan-24"],
        ["3/25/2024 1:05 PM", "3/25/2024 12:30 AM", "", "3/25/2024 9:00 AM"],
        ["2024-03-25 01:05 PM", "2024-03-25 12:30 AM", "", "2024-03-25 09:00 AM"],
        ["2024-03-25 13:05", "2024-03-25 0:30", "", "2024-03-25 9:00"],
        ["2024-03-25T08:00:00-05:00", "2024-03-25T10:00:00+05:00", "", "2024-03-25T09:00:00Z"],
        ["2024-03-25T10:00:00.5Z", "2024-03-25T10:00Z", "", "2024-03-25T10:00:00.25Z"],
        ["2024-03-25T10:00:01.5Z", "2024-03-25T10:00:00Z", "", "2024-03-25T10:00:01Z"],
        ["2024-03-25 11:00", "2024-03-25", "", "2024-03-25T10:00"],
    ] {
        let (desk, [last, first, _, middle]) = (column(&dates), dates);
        assert_eq!(["-k v", "-k v:date:desc"].map(|flags| order(&desk, flags)), ["cbda", "adbc"], "{last}");
        assert_eq!(order(&desk, "-k v:desc --unique-by 'id[1:2]'"), "a");
        for (flags, expected) in [
            ("--min v --max v:date", format!("min_v;max_v\n{first};{last}\n")),
            ("-k v --sorted", format!("v\n\n{first}\n{middle}\n{last}\n")),
            ("-k v --order-by v:desc --limit 2", format!("v\n{last}\n{middle}\n")),
            ("-k id --max v --order-by max_v:desc --limit 2", format!("id;max_v\na;{last}\nd;{middle}\n")),
        ] {
            assert_eq!(desk.run(&format!("tungsten aggregate in.csv {flags}")), expected);
        }
    }
}

#[test]
fn a_date_with_two_readings_needs_a_flag() {
    let desk = column(&["05/03/2024", "04/06/2024"]);
    for command in ["sort -k v", "sort -k v:date", "sort --unique-by v:date", "aggregate --max v"] {
        desk.fails(&format!("tungsten {command} in.csv"), 1, &["line 2", "--day-first", "--month-first"]);
    }
    let orders = ["-k v --day-first", "-k v --month-first", "-k v:text"].map(|flags| order(&desk, flags));
    assert_eq!(orders, ["ab", "ba", "ba"]);
    assert_eq!(desk.run("tungsten aggregate in.csv -k v --count --order-by count | wc -l"), "3\n");
    column(&["24/03/05"]).fails("tungsten sort in.csv -k v", 1, &["day or the year first", "\"v:text\""]);
    column(&["3/25/2024"]).fails("tungsten sort in.csv -k v --day-first", 1, &["has the month first"]);
}

#[test]
fn other_cells_among_dates_are_named_and_codes_stay_text() {
    for dates in [["3/25/2024", "NA", "1/2/2025"], ["2024-03-25", "NA", "2025-01-02"]] {
        let (desk, command) = (column(&dates), "tungsten aggregate in.csv --max v");
        desk.fails(command, 1, &["line 3", "\"NA\"", "not a date", "--missing"]);
        assert_eq!(desk.run(&format!("{command} --missing NA")), format!("max_v\n{}\n", dates[2]));
    }
    let versions = column(&["2.1.10", "1.2.11"]);
    assert_eq!(versions.run("tungsten sort in.csv -k v -q 2>&1"), "id;v\nb;1.2.11\na;2.1.10\n");
    let short = column(&["01.02.24", "25.12.23"]);
    short.fails("tungsten sort in.csv -k v -q", 0, &["warning", "\"v:date\""]);
    assert_eq!(["-k v", "-k v:date"].map(|flags| order(&short, flags)), ["ab", "ba"]);
}

#[test]
fn two_spellings_of_a_date_are_one_key() {
    let desk = column(&["3/25/2024", "1 Jan 2024", "03/25/2024", "2024-01-01"]);
    assert_eq!(["-k id --unique-by v:date", "-k v -u"].map(|flags| order(&desk, flags)), ["ab", "ba"]);
    let printed = desk.run("tungsten aggregate in.csv -k v:date --count --sorted");
    assert_eq!(printed, "v;count\n1 Jan 2024;2\n3/25/2024;2\n");
    assert_eq!(desk.run("tungsten aggregate in.csv --count-distinct v:date"), "count_distinct_v\n2\n");
}

#[test]
fn a_late_cell_settles_the_column_of_a_file_and_a_pipe_needs_the_flag() {
    for (early, late, flags, expected, flag) in [
        ("01/02/2024", "1/13/2024", "--max v", "1/13/2024", "--month-first"),
        ("01/02/2024", "13/1/2024", "--max v", "01/02/2024", "--day-first"),
        ("01.02.2024", "01.13.2024", "--max v", "01.13.2024", "--month-first"),
        ("2024-01-02", "3 Jan 2024", "--max v", "3 Jan 2024", "--max v:date"),
        ("", "3 Jan 2024", "--max v", "3 Jan 2024", "--max v:date"),
        ("1", "0,5", "--sum v", "5000,5", "--decimal-comma"),
        ("1.000", "0,5", "--sum v", "5000000,5", "--decimal-comma --thousands ."),
        ("1,000", "0.5", "--sum v", "5000000.5", "--thousands ,"),
    ] {
        let desk = long_column(early, late);
        let value = |script: String| desk.run(&format!("{script} | tail -1")).trim_end().to_owned();
        assert_eq!(value(format!("tungsten aggregate in.csv {flags}")), expected);
        desk.fails(&format!("tungsten aggregate {flags} < in.csv"), 1, &["line"]);
        let settled = if flag.contains(":date") { flag.into() } else { format!("{flags} {flag}") };
        assert_eq!(value(format!("tungsten aggregate {settled} < in.csv")), expected);
    }
    let sparse = long_column("", "2 Feb 2024\ny;3 Jan 2024");
    assert_eq!(order(&sparse, "-k v:desc -k id --limit 3"), "zya");
}

#[test]
fn a_survey_on_several_threads_finds_the_one_telling_cell() {
    let rows =
        "some text that makes the row long, so that few rows fill the megabytes;01/02/2024\n".repeat(20_000);
    let desk = Desk::with("in.csv", format!("k;v\n{rows}{rows}late;1/13/2024\n"));
    let printed = desk.run("tungsten sort in.csv -k v:desc --limit 1 --threads 3 --stats stats.json");
    assert_eq!((&*printed, desk.stat("threads")), ("k;v\nlate;1/13/2024\n", 3));
}

#[test]
fn numbers_with_one_reading_are_taken() {
    for (values, sum) in [
        (["1250,50", "-7,25", "300"], "1543,25"),
        (["1.250,50", "-7,25", "300"], "1543,25"),
        (["1\u{A0}250,50", "7,25-", "300"], "1543,25"),
        (["1,250.50", "(7.25)", "300"], "1543.25"),
        (["1'250.50", "\u{2212}7.25", "３００"], "1543.25"),
        (["1,500,000", "-7", "1,000"], "1500993"),
    ] {
        let desk = column(&values);
        assert_eq!(desk.run("tungsten aggregate in.csv --sum v"), format!("sum_v\n{sum}\n"));
        assert_eq!(order(&desk, "-k v:num"), "bca");
        let top = desk.run("tungsten aggregate in.csv -k id --sum v --order-by sum_v --limit 1");
        assert!(top.starts_with("id;sum_v\nb;-7"), "{top}");
    }
    let desk = Desk::with("in.csv", "lat;price\n52.52;1,5\n");
    assert_eq!(desk.run("tungsten aggregate in.csv --sum lat --sum price"), "sum_lat;sum_price\n52.52;1,5\n");
    desk.fails(
        "tungsten aggregate in.csv --sum price",
        0,
        &["note: column \"price\" is read with decimal commas"],
    );
}

#[test]
fn numbers_with_two_readings_or_none_are_named() {
    for (values, status, phrases) in [
        (["1,500", "2"], 1, &["line 2", "--decimal-comma", "--thousands ,"][..]),
        (["1.5", "2,25"], 1, &["line 3", "one way"]),
        (["1.500", "2"], 0, &["warning", "--decimal-comma --thousands ."]),
        (["1", "$7"], 1, &["line 3", "currency"]),
        (["1", "(-7)"], 1, &["line 3", "not a number"]),
        (["1", "\u{667}"], 1, &["line 3", "ASCII digits"]),
    ] {
        column(&values).fails("tungsten aggregate in.csv --sum v -q", status, phrases);
    }
    column(&["1.5"]).fails("tungsten aggregate in.csv --sum v --decimal-comma", 1, &["leave out"]);
}

#[test]
fn a_late_date_in_another_form_is_ordered_among_iso_dates() {
    let desk = long_column("2024-01-02", "12/25/2025");
    assert_eq!(order(&desk, "-k v:desc --limit 2"), "za");
    assert_eq!(desk.run("tungsten aggregate in.csv -k v --sorted"), "v\n2024-01-02\n12/25/2025\n");
    desk.fails("tungsten sort -k v < in.csv", 1, &["line 5002", "\"v:date\""]);
    assert_eq!(order(&long_column("2024-01-02", "unknown"), "-k v:desc --limit 2"), "za");
}

#[test]
fn iso_dates_are_ordered_without_their_spaces_and_after_missing_ones() {
    let desk = column(&[" 2024-03-02", "NA", "2024-03-01", "2024-03-03"]);
    assert_eq!(order(&desk, "-k v --missing NA"), "bcad");
}

#[test]
fn dates_that_are_ordered_as_text_get_a_warning() {
    for values in [
        ["3/25/2024 10:00 EST", "12/1/2023 10:00 EST"],
        ["5 Mai 2024", "1. Okt. 2024"],
        ["Mar 2024", "Apr 2024"],
        ["03/2024", "04/2023"],
        ["Tue Mar  5 10:00:00 2024", "Mon Apr  1 10:00:00 2024"],
        ["3/25/2024", "n/a"],
    ] {
        column(&values).fails("tungsten sort in.csv -k v -q", 0, &["warning", "ordered as text"]);
    }
    let others = column(&["Budget 2024", "1.2024", "May"]);
    assert_eq!(others.run("tungsten sort in.csv -k v -q 2>&1 > /dev/null"), "");
}

#[test]
fn a_doubt_that_the_survey_settles_gets_no_warning() {
    let printed = long_column("1.000", "0,5").run("tungsten aggregate in.csv --sum v -q 2>&1");
    assert_eq!(printed, "sum_v\n5000000,5\n");
}
