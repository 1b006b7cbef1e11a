//! What must hold for any input. Each function panics where it does not.

mod chunk;
mod compat;
mod generate;
mod sanitize;
mod sessions;

pub use self::{
    chunk::chunk, compat::compat, generate::generate, sanitize::sanitize, sessions::sessions,
};
