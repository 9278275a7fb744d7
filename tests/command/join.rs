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
        assert_eq!(desk.run(&format!("tungsten join - r.tsv -k k=id --sorted {flag} < l.csv")), expected);
    }
    desk.fails("tungsten join l.csv r.tsv -k k", 2, &["\"r.tsv\"", "no column \"k\""]);
    desk.fails("tungsten join - - -k k", 2, &["only once"]);
}

#[test]
fn lists_slices_ragged_rows_and_empty_inputs_keep_their_columns() {
    for (right, text, flags, expected) in [
        ("r.txt", "ab\n", "-k k=1 --semi", "k,v\nab,1\n"),
        ("r.csv", "k,w\na,2\n", "-k 'k[0:1]=k'", "k,v,k,w\nab,1,a,2\n"),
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
    for (inputs, strategy) in
        [("large.csv small.csv", "hash"), ("small.csv large.csv", "hash"), ("large.csv large.csv", "merge")]
    {
        desk.run(&format!("tungsten join {inputs} -k id --memory 2m --stats stats.json -o /dev/null"));
        assert!(
            desk.get("stats.json").contains(strategy) && (desk.stat("spills") > 0) == (strategy == "merge")
        );
    }
}
