//! `inspect`, `hardware` and `completions`.

use serde_json::{Value, json};

use crate::support::*;

/// Two maps of 20 partitions in `out`, where the key `hot` has half of the rows.
fn skewed(codec: &str) -> Desk {
    let mut rows = orders(40_000);
    rows.iter_mut().step_by(2).for_each(|row| row[1] = "hot".into());
    let desk = Desk::with_halves(&rows);
    desk.run(&format!(
        "tungsten shuffle a.csv b.csv -k key -n 20 -o out --threads 2 --codec {codec} --stats stats.json"
    ));
    desk
}

fn report(desk: &Desk, arguments: &str) -> Value {
    serde_json::from_str(&desk.run(&format!("tungsten inspect --json {arguments} || true"))).unwrap()
}

#[test]
fn it_names_the_largest_partition() {
    let (desk, hot) = (skewed("zstd"), tungsten::SqlHash::new().bytes(b"hot").partition(20));
    let shuffle = &report(&desk, "out")["shuffles"][0];
    let figures = ["maps", "partitions", "records", "codec", "bytes"].map(|key| shuffle[key].clone());
    assert_eq!(
        figures,
        [json!(2), json!(20), json!(40_000), json!("zstd"), json!(desk.stat("output_bytes"))]
    );
    assert!(
        shuffle["largest"][0]["partition"] == hot
            && shuffle["histogram"][9]["partitions"] == 1
            && shuffle["skew"].as_f64() > Some(5.0)
    );
    let text = desk.run("tungsten inspect out --verify");
    assert!(
        text.contains(&format!("partition {hot}:"))
            && text.contains("## 19")
            && text.ends_with("all bytes are sound\n"),
        "{text}"
    );
}

#[test]
fn it_says_which_partition_of_which_file_is_damaged() {
    let desk = skewed("none");
    desk.run("printf '\\377' | dd of=out/shuffle_0_1_0.data conv=notrunc bs=1 seek=$(($(stat -c %s out/shuffle_0_1_0.data) - 1))");
    desk.run("tungsten inspect out");
    desk.fails(
        "tungsten inspect out --verify >&2",
        1,
        &["partition 19 of \"out/shuffle_0_1_0.data\"", "1 problem"],
    );
    desk.fails("exec 3> >(:); wait $!; tungsten inspect out --verify >&3", 1, &["1 problem"]);
    for (damage, file) in [
        ("truncate -s -1 shuffle_0_0_0.data", "shuffle_0_0_0.data"),
        ("truncate -s +1 shuffle_0_0_0.data", "shuffle_0_0_0.data"),
        ("truncate -s 1T shuffle_0_0_0.index", "shuffle_0_0_0.index"),
        ("rm shuffle_0_0_0.index", "shuffle_0_0_0.data"),
        ("rm shuffle_0_0_0.data", "shuffle_0_0_0.index"),
        ("rm shuffle_0_0_0.*", "shuffle_0_0_0.checksum.ADLER32"),
        ("echo >> manifest.json", "manifest.json"),
    ] {
        desk.run(&format!("rm -rf copy; cp -r out copy; cd copy; {damage}"));
        assert_eq!(report(&desk, "copy")["problems"][0]["file"], format!("copy/{file}"), "{damage}");
    }
    desk.fails("mkdir empty; tungsten inspect empty", 1, &["no map outputs"]);
}

#[test]
fn it_finds_the_files_that_spark_spreads_over_folders() {
    let desk = skewed("snappy");
    desk.run(
        "cd out; for disk in a b; do mkdir -p ../local/blockmgr-$disk/{0c,1f,30}; done
        cp *.data ../local/blockmgr-a/0c; cp *.index ../local/blockmgr-a/1f; cp *_0_0.checksum* ../local/blockmgr-a/30
        head -c 168 /dev/zero > ../local/blockmgr-a/30/shuffle_0_2_0.index; touch ../local/blockmgr-a/0c/shuffle_0_3_0.data.4e1f",
    );
    let report = report(&desk, "local --verify");
    let figures =
        ["maps", "maps_without_checksums", "codec", "records"].map(|key| report["shuffles"][0][key].clone());
    assert_eq!(
        (figures, &report["problem_count"]),
        ([json!(3), json!(1), json!("snappy"), Value::Null], &json!(0))
    );
}

#[test]
fn hardware_and_completions_print() {
    let desk = Desk::new();
    assert!(desk.run("tungsten hardware --memory 64m --threads 4").contains("page size        512.00 KiB"));
    assert!(
        desk.run("tungsten completions bash > script; source ./script; complete -p tungsten; cat script")
            .contains("--by-value")
    );
}

#[test]
fn an_executors_local_folders_count_as_one() {
    let desk = skewed("lz4");
    desk.run(
        "mkdir -p local/{a/blockmgr-1/0c,b/blockmgr-2/1f,c/blockmgr-3/30}
        cp out/*.data local/a/*/0c; cp out/*.index local/b/*/1f; cp out/*.checksum* local/c/*/30",
    );
    for paths in ["local", "local/a local/b local/c"] {
        let report = report(&desk, &format!("{paths} --verify"));
        let figures = [
            &report["problem_count"],
            &report["shuffles"][0]["maps_without_checksums"],
            &report["shuffles"][1],
        ];
        assert_eq!(figures, [&json!(0), &json!(0), &Value::Null]);
    }
}
