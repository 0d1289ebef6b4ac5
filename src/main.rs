//! The `roce-switch` command.

fn main() -> std::process::ExitCode {
    roce_switch::run()
}
