//! Tests of the kernel through its public API.

mod turn_lifecycle;
