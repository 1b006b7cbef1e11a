//! What the fuzz targets share.

mod mutate;
pub mod properties;

pub use mutate::mutate_schema;
