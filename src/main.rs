use std::process::ExitCode;

fn main() -> ExitCode {
    nodedrift::cli::main()
}
