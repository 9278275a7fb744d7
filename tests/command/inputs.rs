//! Files as people save them give the clean file's rows, or a message with file, line, cause and remedy.

use std::io::Write;

use crate::support::*;

const CLEAN: &str = "name,city\nZoë,Köln\n\"Li, Na\",\"two\nlines\"\nBob,5\" nail\n";

fn shuffled(desk: &Desk, inputs: &str) -> Vec<u8> {
    desk.bytes(&format!("{inputs} -k name -n 5 -o out --overwrite; tungsten read out"))
}

#[test]
fn saved_forms_give_the_clean_result() {
    let expected = shuffled(&Desk::with("in.csv", CLEAN), "tungsten shuffle in.csv");
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(bytes).collect();
    let ending = |ending| CLEAN.replace('\n', ending).replace(&format!("two{ending}"), "two\n").into_bytes();
    let mut gzip = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    for (name, flags, bytes) in [
        ("in.csv", "", format!("\u{FEFF}{CLEAN}").into_bytes()),
        ("in.csv", "", utf16(u16::to_le_bytes)),
        ("in.csv", "", utf16(u16::to_be_bytes)),
        ("in.csv", "--encoding windows-1252", CLEAN.chars().map(|c| c as u8).collect()),
        ("in.csv", "", ending("\r\n")),
        ("in.csv", "", ending("\r")),
        ("in.csv", "", format!("\n{}\n \n", CLEAN.replace("Köln\n", "Köln\n\n")).into_bytes()),
        ("IN.CSV", "", CLEAN.trim_end().into()),
        ("in.csv", "--skip-rows 2", format!("An \"odd title\n\n{CLEAN}").into_bytes()),
        ("in.csv.gz", "", gzip.finish().unwrap()),
        ("in.csv.zst", "", zstd::encode_all(CLEAN.as_bytes(), 3).unwrap()),
    ] {
        assert_eq!(
            shuffled(&Desk::with(name, &bytes), &format!("tungsten shuffle {name} {flags}")),
            expected,
            "{bytes:?}"
        );
    }
    let desk = Desk::with("a.csv", "name,city\nZoë,Köln");
    desk.put("b.csv", CLEAN.replace("name,city\nZoë,Köln", " Name ,\"CITY\""));
    desk.put("empty.csv", "");
    assert_eq!(shuffled(&desk, "cat b.csv | tungsten shuffle empty.csv a.csv empty.csv -"), expected);
}

#[test]
fn each_format_keeps_its_cells() {
    for (name, flags, bytes, expected) in [
        ("in.csv", "-k ' B'", &b"a;b\n1,5;x\n"[..], &b"a;b\n1,5;x\n"[..]),
        ("in.csv", "-k b", b"a|b\n1|x\n", b"a|b\n1|x\n"),
        ("in.tsv", "-k b", b"a\tb\n\"1\tx\n", b"a\tb\n\"1\tx\n"),
        ("in.txt", "-k 1", b"a,\"b\r\n\nc\rd", b"a,\"b\n\nc\rd\n"),
        ("in.csv", "-k a", b"a\n\n1\n\n", b"a\n\n1\n\n"),
        ("in.csv", "-k 2 --no-header", b"\n1,2\n3,4\n", b"1,2\n3,4\n"),
        ("in.csv", "-k b --ragged", b"a,b\n1\n1,2,3\n", b"a,b\n1\n1,2,3\n"),
        ("in.csv", "-k b", b"\xE9,b\n\xFF,\xFE\n", b"\xE9,b\n\xFF,\xFE\n"),
        ("in.csv", "-k a", b"a,\n1,\n", b"a,\n1,\n"),
        ("in.csv", "-k a", b"a,b\n,\n\n 1, 2\n", b"a,b\n,\n 1, 2\n"),
        ("in.csv", "-k b", b"a,b", b"a,b\n"),
        ("in.csv", "-k b", b"", b""),
    ] {
        let script = format!("tungsten shuffle {name} {flags} -n 1 -o out; tungsten read out");
        assert_eq!(Desk::with(name, bytes).bytes(&script), expected, "{flags}");
    }
}

#[test]
fn ambiguity_is_a_message_and_leaves_nothing() {
    for (bytes, flags, status, phrases) in [
        (&b"a,b\n1,2\n"[..], "-k c", 2, &["no column \"c\"", "\"a\", \"b\""][..]),
        (b"a,\x1b[2J\n1,2\n", "-k 3", 2, &["u{1b}[2J"]),
        (b"a,a\n1,2\n", "-k a", 2, &["columns 1 and 2"]),
        (b"a,b\n\"1\n\",2\n3\n", "-k a", 1, &["\"in.csv\", line 4", "--ragged"]),
        (b"a,b\n1,2\n3,\"4\n5,6\n", "-k a", 1, &["line 3", "never closed"]),
        (b"a,b\n1,\"2\n3,4\" wide\n", "-k a", 1, &["line 2", "several lines"]),
        (b"Report\na,b\nc,d\n", "-k 1", 1, &["line 2", "--skip-rows"]),
        (b"Report\na;b\nc;d\n", "-k 1", 1, &["line 1", "--skip-rows"]),
        (b"Report,,\na,b,c\nd,e,f\n", "-k 1", 1, &["line 1", "--skip-rows"]),
        (b"Report,\na,b\nc,d\n", "-k 1", 1, &["line 1", "--skip-rows"]),
        (b"a;b,c\n1;2,3\n", "-k 1", 1, &["--delimiter"]),
        (b"a,b\n1,2\n\x81 ,3\n", "-k a --encoding shift_jis", 1, &["line 3", "--encoding"]),
        (b"b,a\n1,2\n", "other.csv -k a", 1, &["\"other.csv\", line 1", "--by-name"]),
        (b"c,d\n1,2\n", "other.csv -k c", 1, &["--any-header"]),
        (b"a,b\n", "absent.csv -k a", 1, &["absent.csv"]),
        (b"a,b\n", "-k a --memory 1.5g", 2, &["512m"]),
        (b"a,b\n", "-k a --temp-dir absent", 1, &["--temp-dir"]),
    ] {
        let desk = Desk::with("in.csv", bytes);
        desk.put("other.csv", "a,b\n3,4\n");
        desk.fails(&format!("tungsten shuffle in.csv {flags} -n 2 -o new/out"), status, phrases);
        assert_eq!(desk.list(""), ["in.csv", "other.csv"]);
    }
}

#[test]
fn an_unclosed_quote_in_an_endless_input_is_refused() {
    let script = "tungsten shuffle - -k a -n 2 -o out --memory 16m < <(printf 'a,b\\n1,\"2\\n'; yes 3,4)";
    Desk::new().fails(script, 1, &["standard input, line 2", "quote is still open"]);
}

#[test]
fn headers_that_are_not_utf8_are_told_apart() {
    let desk = Desk::with("a.csv", b"\xE8\xEC,\xEA\xEE\n1,2\n");
    desk.put("b.csv", b"\xEA\xEE,\xE8\xEC\n2,1\n");
    desk.fails("tungsten sort a.csv b.csv -k 1", 1, &["the header differs"]);
}
