//! The fuzzer's seeds, and every input that it has found a fault with.

#[test]
fn no_kept_input_makes_a_parser_panic() {
    let files: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/data/fuzzed"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(files.len() >= 4);
    for file in files {
        let input = std::fs::read(&file).unwrap();
        assert!(std::panic::catch_unwind(|| memd_tests::parsers::exercise(&input)).is_ok(), "{}", file.display());
    }
}
