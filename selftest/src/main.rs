//! The suite's binary once more, because cargo builds only a package's own binaries for its tests.

fn main() -> std::process::ExitCode {
    conformance::main(conformance::EntryPoint::Binary)
}
