//! Tables under titles, with spaces or quotes, or in several pieces give the clean file's result.

use crate::support::*;

const CLEAN: &str = "city,day,n\nRome,2024-03-05,2\nOslo,2023-12-25,1\nRome,2024-01-31,4\n";
const TOTALS: &str = "aggregate -k city --sum n --max day --sorted --output-format csv";
const EXPECTED: &str = "city,sum_n,max_day\nOslo,1,2023-12-25\nRome,6,2024-03-05\n";

#[test]
fn lines_above_the_header_are_passed_over_in_any_input() {
    for (top, delimiter, is_plain_without_names) in [
        ("Sales\n\n", ",", true),
        ("Sales,,\n,,\n", ",", true),
        ("City\n", ";", true),
        ("# Exported: 2024-01-06\n# By city, and day\n", ",", true),
        ("sep=;\n", ";", true),
        ("sep=:\r\nSales\r\n", ":", true),
        ("```csv\n", "\t", true),
        ("Sales, north and south, 2024, \"final\n", ",", false),
        ("From:;1 Jan;2024\nAccount;17\n\n", ";", false),
    ] {
        let bottom = if top.starts_with("```") { "```\n" } else { "" };
        let desk = Desk::with("in.csv", format!("{top}{}{bottom}", CLEAN.replace(',', delimiter)));
        assert_eq!(desk.run(&format!("tungsten {TOTALS} -q < in.csv 2>&1")), EXPECTED, "{top}");
        let line = format!("the table starts on line {}", top.lines().count() + 1);
        desk.fails("tungsten join in.csv in.csv -k city=City:nocase", 0, &[&line]);
        assert_eq!(desk.run("tungsten aggregate in.csv in.csv --sum n"), "sum_n\n14\n", "{top}");
        if is_plain_without_names {
            assert_eq!(desk.run("tungsten aggregate in.csv --sum 3"), "sum_n\n7\n", "{top}");
        }
    }
}

#[test]
fn rows_are_never_taken_for_a_title() {
    for (text, key) in
        [("k,v\npear,2\nfig,1\nelm,3\n", "fig"), ("k,v\na,1\nTotal\n", "total"), ("k\na\nb\nc\n", "b")]
    {
        Desk::with("in.csv", text).fails(
            &format!("tungsten sort in.csv -k {key}"),
            2,
            &["line 1", "no column"],
        );
    }
    for text in ["# x,y\n1,2\n3,4\n", "name;n\nLi, Na;x\na;1,5\n"] {
        assert_eq!(Desk::with("in.csv", text).run("tungsten sort in.csv -k 1"), text);
    }
}

#[test]
fn a_space_after_each_delimiter_is_no_part_of_a_cell() {
    let desk = Desk::with(
        "in.csv",
        "n, day, city\n2, 2024-03-05, \"Rome\"\n1, 2023-12-25, Oslo\n4, 2024-01-31, Rome\n",
    );
    assert_eq!(desk.run(&format!("tungsten {TOTALS} in.csv -q 2>&1")), EXPECTED);
    desk.fails("tungsten sort in.csv", 0, &["note", "--no-trim"]);
    assert_eq!(desk.run("tungsten aggregate in.csv -k day --no-trim --limit 1"), " day\n 2023-12-25\n");
    desk.put("tight.csv", "n,day,city\n");
    desk.fails("tungsten sort tight.csv in.csv -k n -q", 0, &["\"in.csv\", line 1", "--trim"]);
}

#[test]
fn a_tsv_with_a_quoted_header_is_read_with_quotes() {
    let quoted = CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\"\t\"")));
    let desk = Desk::with("in.tsv", quoted.collect::<String>());
    assert_eq!(desk.run(&format!("tungsten {TOTALS} in.tsv -q 2>&1")), EXPECTED);
    desk.fails("tungsten sort in.tsv -k city --format tsv", 2, &["no column", "--format csv"]);
}

#[test]
fn files_that_cat_has_joined_lose_their_marks_and_later_headers() {
    let (first, rest) = CLEAN.split_at(CLEAN.find("Oslo").unwrap());
    for header in [
        "\u{FEFF}city,day,n\n",
        "\u{FEFF}\"City\",\"day\",\"n\"\r\n",
        "city,day,n\n",
        "\"city\",\"day\",\"n\"\n",
    ] {
        let desk = Desk::with("in.csv", format!("\u{FEFF}{first}{header}{rest}"));
        assert_eq!(desk.run(&format!("tungsten {TOTALS} in.csv")), EXPECTED);
        desk.fails(
            &format!("tungsten {TOTALS} in.csv -q"),
            0,
            &["line 3: the header is repeated, and left out"],
        );
    }
    for (name, text, flags, expected, phrase) in [
        ("in.txt", "b\n\u{FEFF}a\n\u{FEFF}", "", "a\nb\n", ""),
        ("in.csv", "b,1\n\u{FEFF}\"a\n,\",2\n", "-k 1 --no-header", "\"a\n,\",2\nb,1\n", ""),
        ("in.csv", "k,v\nb,1\n\u{FEFF}a,2\n", "-k k", "k,v\na,2\nb,1\n", "line 3: a byte-order mark"),
        (
            "in.csv",
            "b,x\na,y\nb,x\n",
            "-k 1",
            "b,x\na,y\nb,x\n",
            "line 3: the header is repeated, and read as data",
        ),
    ] {
        let (desk, command) = (Desk::with(name, text), format!("tungsten sort {name} {flags} -q"));
        assert_eq!(desk.run(&command), expected);
        desk.fails(&command, 0, &[phrase]);
    }
    Desk::with("in.csv", "k,v\na,1\u{FEFF}k,v\n").fails(
        "tungsten sort in.csv",
        1,
        &["line 2", "byte-order mark"],
    );
}

#[test]
fn columns_by_name_are_the_same_in_any_order_of_the_files() {
    let desk = Desk::with("jan.csv", "k,v\na,1\n");
    desk.put("feb.csv", "Report\nv,k,day\n2,b,3/25/2024\n");
    desk.put("mar.csv", "k,note,v\nc,x,3\n");
    for files in ["jan feb mar", "feb mar jan", "mar jan feb"] {
        let files = files.replace(' ', ".csv ") + ".csv --by-name";
        let printed = desk.run(&format!("tungsten sort {files} -k k"));
        assert_eq!(printed, "k,note,v,day\na,,1,\nb,,2,3/25/2024\nc,x,3,\n");
        assert_eq!(
            desk.run(&format!("tungsten aggregate {files} --sum v --max day")),
            "sum_v,max_day\n6,3/25/2024\n"
        );
    }
    assert_eq!(desk.run("tungsten sort - mar.csv --by-name -k k < jan.csv"), "k,note,v\na,,1\nc,x,3\n");
    desk.fails("tungsten sort jan.csv - --by-name < mar.csv", 1, &["no column \"note\"", "first"]);
    desk.put("bare.csv", "d,4\n");
    desk.fails("tungsten sort jan.csv bare.csv --by-name", 1, &["\"bare.csv\" has no column in common"]);
}

#[test]
fn a_repeated_header_is_left_out_of_an_input_whose_columns_are_rearranged() {
    let desk = Desk::with("jan.csv", "v,k\n1,a\nv,k\n2,b\n\u{FEFF}V,K\n3,c\n");
    desk.put("feb.csv", "k,day,v\nd,x,4\n");
    for files in ["jan.csv feb.csv", "feb.csv jan.csv"] {
        let printed = desk.run(&format!("tungsten sort {files} --by-name -k k"));
        assert_eq!(printed, "k,day,v\na,,1\nb,,2\nc,,3\nd,x,4\n");
    }
}

#[test]
fn a_title_that_could_be_rows_gets_a_warning() {
    for text in ["name,\nann,\nbob,x\ncy,5\n", "pear\nfig\nSmith, John\nRoom 1, 2\n"] {
        let phrases = ["line 3", "left out as a title", "--skip-rows 2"];
        Desk::with("in.csv", text).fails("tungsten sort in.csv -q", 0, &phrases);
    }
}
