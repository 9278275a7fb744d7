//! `aggregate` against a `BTreeMap`.

use std::collections::BTreeMap;

use crate::support::*;

#[test]
fn every_budget_and_thread_count_gives_the_models_digits() {
    let mut rows = orders(70_000);
    let mut groups = BTreeMap::<_, Vec<i64>>::new();
    let decimal = |cents: i64| {
        format!("{}{}.{:02}", if cents < 0 { "-" } else { "" }, cents.abs() / 100, cents.abs() % 100)
    };
    for (at, row) in rows.iter_mut().enumerate() {
        let cents = at as i64 * 7919 % 20_001 - 10_000;
        row[0] = decimal(cents);
        groups.entry((row[1].clone(), row[2].clone())).or_default().push(cents);
    }
    let mut expected = csv::Writer::from_writer(vec![]);
    expected.write_record(["key", "note", "max_id", "count", "sum_id", "min_id"]).unwrap();
    for ((key, note), cents) in groups {
        let [max, sum, min] =
            [*cents.iter().max().unwrap(), cents.iter().sum(), *cents.iter().min().unwrap()].map(decimal);
        expected.write_record([key, note, max, cents.len().to_string(), sum, min]).unwrap();
    }
    let (desk, expected) = (Desk::with_halves(&rows), expected.into_inner().unwrap());
    let command = "aggregate a.csv b.csv -k key -k 3 --max id --count --sum ID --min 1";
    desk.under_every_budget(&format!("{command} --sorted"), |printed| assert!(printed == expected));
    let lines = |text: &[u8]| {
        let mut lines: Vec<_> = text.split(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
        lines.sort();
        lines
    };
    desk.under_every_budget(command, |printed| assert!(lines(&printed) == lines(&expected)));
}

#[test]
fn decimals_are_exact_and_empty_cells_are_skipped() {
    let desk = Desk::with("in.csv", "k,v\n\"a\",0.1\na,0.2\na,\nb,\n,1\n,2\n,2\n");
    let printed = desk.run("tungsten aggregate in.csv -k k --count --sum v --mean v --min v --sorted");
    assert_eq!(printed, "k,count,sum_v,mean_v,min_v\n,3,5,1.666666666667,1\na,3,0.3,0.15,0.1\nb,1,,,\n");
}

#[test]
fn the_output_has_the_inputs_format() {
    for (name, flags, text, expected) in [
        ("in.tsv", "-k 1 --sum 2", "k\tv\n\"a\t1\n", "k\tsum_v\n\"a\t1\n"),
        ("in.txt", "-k 1 --count", "a,b\na,b\n", "a,b\t2\n"),
        ("in.csv", "-k 1 --sum 2 --no-header --decimal-comma", "a,\"1,5\"\na,1\n", "a,\"2,5\"\n"),
        ("in.csv", "-k k", "k;v\n\"a;\";1\n\"a;\";2\n", "k\n\"a;\"\n"),
        ("in.csv", "-k k --count --count", "k\n", "k,count,count\n"),
        ("in.csv", "-k k --sum v", "", ""),
    ] {
        assert_eq!(Desk::with(name, text).run(&format!("tungsten aggregate {name} {flags}")), expected);
    }
}

#[test]
fn an_overflow_or_text_is_named_and_nothing_is_written() {
    let big = "2".repeat(1001);
    for (values, phrases) in [
        ("a,1e30\na,1e-3000\n".into(), &["line 3", "overflows"][..]),
        (format!("a,1\na,{big}\n"), &["line 3", "overflows"]),
        ("a,1\na,\x1b[2Jn/a\n".into(), &["line 3", "not a number", "--missing"]),
    ] {
        let desk = Desk::with("in.csv", format!("k,v\n{values}"));
        desk.fails("tungsten aggregate in.csv -k k --sum v -o out.csv", 1, phrases);
        assert_eq!(desk.list(""), ["in.csv"]);
    }
}

#[test]
fn floats_as_programs_print_them_sum_exactly_in_any_budget() {
    let values = ["2500000.25", "2500000.5", "1.2246467991473532e-16", "7.5e-300"];
    let rows = values.iter().flat_map(|value| (0..30_000).map(move |key| format!("{key:020},{value}\n")));
    let desk = Desk::with("in.csv", format!("k,v\n{}", rows.collect::<String>()));
    let sum = format!("5000000.75{}12246467991473532{}75", "0".repeat(13), "0".repeat(267));
    for flags in ["--memory 1m", "--threads 3"] {
        let script = format!("tungsten aggregate in.csv -k k --sum v --max v {flags} | cut -d, -f2- | uniq");
        assert_eq!(desk.run(&script), format!("sum_v,max_v\n{sum},2500000.5\n"));
    }
}

#[test]
fn with_no_key_there_is_one_row_of_totals() {
    for (text, expected) in [("v\n1\ninf\n", "count,sum_v\n2,inf\n"), ("v\n", "count,sum_v\n0,\n"), ("", "")]
    {
        assert_eq!(Desk::with("in.csv", text).run("tungsten aggregate --count --sum v < in.csv"), expected);
    }
}
