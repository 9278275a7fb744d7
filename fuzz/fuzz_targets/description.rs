//! Any description of an operator, on sound rows: an error, or rows that do not depend on spills.
#![no_main]
#![allow(dead_code, unused_imports)]

include!("sql/modules.rs");

fn check(bytes: &[u8]) -> libfuzzer_sys::arbitrary::Result<()> {
    let mut generator = generate::Generator::new(bytes)?;
    let (description, batch) = (generator.description()?, generator.batch()?);
    let [in_memory, spilled] = [u64::MAX, 3].map(|spill_after| run::run(&description, &batch, spill_after));
    let may_differ = description["Join"]["strategy"]["Hash"].is_string()
        || description["Aggregate"]["groups"] == "InParts";
    assert!(may_differ || in_memory == spilled, "{description}\n{batch:?}\n{in_memory:?}\n{spilled:?}");
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = check(bytes);
});
