//! What is particular to `join`'s text. `against_duckdb.py` and the library's tests check its rows at size.

use crate::support::*;

#[test]
fn each_kind_prints_the_left_columns_and_then_the_right_ones_without_their_keys() {
    let desk = Desk::with("l.csv", "n,k\n1,\"a,\"\n2,b\n3,\n");
    desk.put("r.tsv", "x\tid\ty\np,\ta,\tq\nr\tc\"\ts\nt\t\tu\n");
    let (header, inner) = ("n,k,x,y\n", "3,,t,u\n1,\"a,\",\"p,\",q\n");
    for (flag, expected) in [
        ("", format!("{header}{inner}")),
        ("--left", format!("{header}{inner}2,b,,\n")),
        ("--full", format!("{header}{inner}2,b,,\n,\"c\"\"\",r,s\n")),
        ("--semi", "n,k\n3,\n1,\"a,\"\n".into()),
        ("--anti", "n,k\n2,b\n".into()),
    ] {
        assert_eq!(
            desk.run(&format!("tungsten join - r.tsv -k k=id --sorted --match-empty {flag} < l.csv")),
            expected
        );
    }
    desk.fails("tungsten join l.csv r.tsv -k k", 2, &["\"r.tsv\"", "no column \"k\""]);
    desk.fails("tungsten join - - -k k", 2, &["only once"]);
}

#[test]
fn lists_slices_ragged_rows_and_empty_inputs_keep_their_columns() {
    for (right, text, flags, expected) in [
        ("r.txt", "ab\n", "-k k=1 --semi", "k,v\nab,1\n"),
        ("r.csv", "k,w\na,2\n", "-k 'k[0:1]=k'", "k,v,k_right,w\nab,1,a,2\n"),
        ("r.csv", "k,w,x\nab,2\n", "-k k --ragged", "k,v,w,x\nab,1,2,\n"),
        ("r.csv", "v,k\n2,cd\n", "-k k -k v --full", "k,v\nab,1\ncd,2\n"),
        ("r.csv", "", "-k k --left", "k,v\nab,1\n"),
    ] {
        let desk = Desk::with("l.csv", "k,v\nab,1\n");
        desk.put(right, text);
        assert_eq!(desk.run(&format!("tungsten join l.csv {right} {flags}")), expected, "{flags}");
    }
    let desk = Desk::with("l.csv", "k,v\na,1,2\n");
    desk.fails("tungsten join l.csv l.csv -k k --ragged", 1, &["line 2", "more cells"]);
}

#[test]
fn the_side_that_fits_is_hashed_whichever_it_is() {
    let desk = Desk::with("large.csv", to_csv(HEADER, &orders(60_000)));
    desk.put("small.csv", "id\n7\n");
    for (inputs, fits) in
        [("large.csv small.csv", true), ("small.csv large.csv", true), ("large.csv large.csv", false)]
    {
        desk.run(&format!("tungsten join {inputs} -k id --memory 2m --stats stats.json -o /dev/null"));
        assert!(desk.get("stats.json").contains("hash") && (desk.stat("spills") == 0) == fits);
    }
}

#[test]
fn a_key_with_an_empty_cell_matches_nothing() {
    let desk = Desk::with("l.csv", "a,b,x\n,,1\nk,,2\nk,k,3\n");
    desk.put("r.csv", "a,b,y\n\"\",,7\nk,,8\nk,k,9\n");
    for (flags, expected) in [
        ("", "k,k,3,9"),
        ("--left", ",,1, k,,2, k,k,3,9"),
        ("--full", ",,1, ,,,7 k,,2, k,,,8 k,k,3,9"),
        ("--semi", "k,k,3"),
        ("--anti", ",,1 k,,2"),
        ("--match-empty", ",,1,7 k,,2,8 k,k,3,9"),
    ] {
        let rows = |rest: &str| desk.run(&format!("tungsten join l.csv r.csv {flags} {rest} | tail -n +2"));
        assert_eq!(rows("-k a -k b --sorted").trim_end().replace('\n', " "), expected, "{flags}");
        let count = if flags == "--match-empty" { 5 } else { expected.split(' ').count() };
        assert_eq!(rows("-k b").lines().count(), count, "{flags}");
    }
    desk.fails(
        "tungsten join l.csv r.csv -k b",
        0,
        &["\"l.csv\" has 2 rows with an empty key", "--match-empty"],
    );
}

#[test]
fn a_right_name_that_the_left_has_too_gets_a_suffix() {
    let desk = Desk::with("l.csv", "id,Name,\"a,b\",\n1,x,y,\n");
    desk.put("r.tsv", "id\tname\ta,b\t\n1\tz\tw\t\n");
    let twice = desk
        .run("tungsten join l.csv r.tsv -k id | tungsten join - r.tsv -k id | tungsten sort -k name_right");
    let header = "id,Name,\"a,b\",,name_right,\"a,b_right\",,name_right2,\"a,b_right2\",";
    assert_eq!(twice, format!("{header}\n1,x,y,,z,w,,z,w,\n"));
}

#[test]
fn an_input_flag_can_be_given_for_one_table() {
    let desk = Desk::with("l.csv", "part,bin\nbolt,A\n");
    desk.put("r.csv", "bolt,12\nnut,30\n");
    desk.put("r.txt", b"bolt:\xE9\n");
    desk.fails("tungsten join l.csv r.csv -k part=1", 0, &["warning", "--right-no-header"]);
    desk.fails("tungsten join r.txt l.csv -k 2=part", 2, &["--left-format"]);
    desk.fails("tungsten join l.csv r.txt -k 1 --right-encoding nonsense", 2, &["--right-encoding"]);
    for (flags, value) in [
        ("r.csv --right-no-header", "12"),
        ("r.csv --no-header --left-header", "12"),
        ("r.txt --delimiter , --right-delimiter : --right-no-header --right-encoding latin1", "é"),
    ] {
        let printed = desk.run(&format!("tungsten join l.csv {flags} -k part=1 -q 2>&1"));
        assert_eq!(printed, format!("part,bin,column2\nbolt,A,{value}\n"));
    }
}

#[test]
fn a_key_larger_than_memory_is_not_spilled_again_for_each_partner() {
    let rows: String = (0..60_000).map(|at| format!("hot,{at:030}\n")).collect();
    let desk = Desk::with("many.csv", format!("k,v\n{rows}"));
    desk.put("few.csv", format!("k,w\n{}", "hot,1\n".repeat(4)));
    for inputs in ["few.csv many.csv", "many.csv few.csv"] {
        let flags = "-k k --sorted --memory 1m --threads 2 --stats stats.json";
        assert_eq!(desk.run(&format!("tungsten join {inputs} {flags} | wc -l")), "240001\n");
        assert!(
            (1..100).contains(&desk.stat("spills")) && desk.stat("spilled_bytes") < 4 * rows.len() as u64
        );
    }
}
