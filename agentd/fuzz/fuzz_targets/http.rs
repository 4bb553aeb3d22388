#![no_main]

#[path = "../../tests/wire/invariants.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| invariants::check_http(bytes));
