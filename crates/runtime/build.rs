//! How the runtime and the plugins are linked as shared libraries.

fn main() {
    // Their threads and handlers live on when the last library that uses them is closed.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // This function of the C library takes the dynamic loader's lock. A thread that called it would never start while
    // a library's constructor or destructor waits for that thread. With it hidden, Rust uses `pthread_key_create`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap=__cxa_thread_atexit_impl");
    println!("cargo::rerun-if-changed=../runtime/build.rs");
}
