//! What must hold for any input. Each function panics where it does not.

mod chunk;
mod compat;
mod draft;
mod generate;
mod openapi;
mod sanitize;
mod sessions;
mod yaml;

pub use self::{
    chunk::chunk, compat::compat, draft::draft, generate::generate, openapi::openapi,
    sanitize::sanitize, sessions::sessions, yaml::yaml,
};
