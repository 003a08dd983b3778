//! Links Wasmtime's C API, and what that lacks for components, into one static library.

mod component;
mod streams;
mod web;

pub use wasmtime_c_api::*;
