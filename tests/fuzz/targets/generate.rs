#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| turnkit_fuzz::properties::generate(input));
libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    turnkit_fuzz::mutate_schema(input, size, max_size, seed)
});
