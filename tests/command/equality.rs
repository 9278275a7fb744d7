//! Which cells are one key: those that differ only in their quotes, and with `:nocase` in their letter case.

use crate::support::*;

#[test]
fn rows_that_differ_only_in_their_quotes_are_one() {
    let text = "k,v\n\"pear\",1\nelm,1\n\"elm\",\"1\"\n5\" nail,\n\"5\"\" nail\",\"\"\n\"elm,1\",\npear,1\n";
    let desk = Desk::with("in.csv", text);
    assert_eq!(desk.run("tungsten sort in.csv --unique"), "k,v\n5\" nail,\n\"elm,1\",\nelm,1\n\"pear\",1\n");
    assert_eq!(desk.run("tungsten sort in.csv | tail -2"), "\"pear\",1\npear,1\n");
    assert_eq!(desk.run(r"printf 'k,v\na ,1\na, 1\n' | tungsten sort -u --trim"), "k,v\na ,1\n");
    assert_eq!(desk.run(r#"printf '"a"\na\n' | tungsten sort -u --format lines"#), "\"a\"\na\n");
}

#[test]
fn every_command_takes_keys_without_their_letter_case() {
    let desk = Desk::with("in.csv", "Email,n\nBo@x,1\nSTRASSE,2\nbo@X,4\nStraße,8\nNA,0\n");
    desk.put("other.csv", "mail,m\nBO@X,a\nCy@x,b\n");
    for (command, expected) in [
        ("sort -k n:num:desc --unique-by Email:nocase", "Email,n\nStraße,8\nbo@X,4\nNA,0\n"),
        (
            "aggregate -k Email:nocase --sum n --sorted --missing NA",
            "Email,sum_n\nBo@x,5\nNA,0\nSTRASSE,10\n",
        ),
        (
            "aggregate -k Email:nocase --count-distinct n --order-by Email:desc --limit 1",
            "Email,count_distinct_n\nSTRASSE,2\n",
        ),
        ("aggregate --count-distinct Email:nocase --missing NA", "count_distinct_Email\n2\n"),
        ("join - other.csv -k Email:nocase=mail --sorted", "Email,n,m\nBo@x,1,a\nbo@X,4,a\n"),
        ("join - other.csv -k Email=mail:nocase --full | grep -i c", "Cy@x,,b\n"),
        (
            "split -k Email:nocase --by-value -o parts; cat parts/strasse.csv",
            "Email,n\nSTRASSE,2\nStraße,8\n",
        ),
    ] {
        assert_eq!(desk.run(&format!("< in.csv tungsten {command}")), expected, "{command}");
    }
}

#[test]
fn a_caseless_key_is_printed_as_its_first_row_has_it_under_every_budget() {
    let key = |spelling: &str, at: usize| {
        format!("{spelling} with a tail that is long enough to fill pages {at:05}")
    };
    let rows = |spelling: &str, end: &str| {
        (0..35_000).map(|at| format!("{}{end}\n", key(spelling, at))).collect::<String>()
    };
    let desk = Desk::with("in.csv", format!("k\n{}{}", rows("Key", ""), rows("KEY", "")));
    let expected = format!("k,count\n{}", rows("Key", ",2"));
    desk.under_every_budget("aggregate in.csv -k k:nocase --count --sorted", |printed| {
        assert!(printed == expected.as_bytes())
    });
}

#[test]
fn the_capital_sharp_s_has_no_case_either() {
    let desk = Desk::with("in.csv", "k\nSTRAẞE\nstraße\nStrasse\n");
    assert_eq!(desk.run("tungsten aggregate in.csv -k k:nocase --count"), "k,count\nSTRAẞE,3\n");
}
