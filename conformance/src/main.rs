fn main() -> std::process::ExitCode {
    conformance::main(conformance::Door::Binary)
}
