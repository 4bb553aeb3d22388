fn main() -> std::process::ExitCode {
    conformance::main(conformance::EntryPoint::Binary)
}
