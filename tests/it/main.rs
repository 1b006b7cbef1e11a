//! The tests that span crates and languages, as one binary so that they are linked once.

mod calls;
mod fuzz;
mod inbox_scenarios;
mod released;
mod scenarios;
mod streaming_scenarios;
mod typescript;
