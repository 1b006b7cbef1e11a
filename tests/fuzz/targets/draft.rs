#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnkit_fuzz::properties::draft(input));
