//! Stands in for `gfortran`.

fn main() -> std::process::ExitCode {
    ferry_driver::compiler_main(ferry_driver::Driver::Fortran)
}
