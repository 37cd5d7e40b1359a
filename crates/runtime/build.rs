//! Keeps the runtime loaded when the last library that uses it is closed, since its threads and handlers live on.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
