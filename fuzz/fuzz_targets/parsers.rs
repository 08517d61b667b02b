#![no_main]

#[path = "../../tests/src/parsers.rs"]
mod parsers;

libfuzzer_sys::fuzz_target!(|input: &[u8]| parsers::exercise(input));
