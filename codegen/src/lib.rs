//! Generates Rust and TypeScript types from JSON Schema, and checks schema changes for compatibility.
