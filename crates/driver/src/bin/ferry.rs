//! `ferry run` and `ferry devices`.

fn main() -> std::process::ExitCode {
    ferry_driver::tool_main()
}
