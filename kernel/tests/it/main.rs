//! Tests of the kernel through its public API.

mod deliveries;
mod turn_lifecycle;
