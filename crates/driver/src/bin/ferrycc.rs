//! Stands in for `cc`.

fn main() -> std::process::ExitCode {
    ferry_driver::compiler_main(ferry_driver::Driver::C)
}
