fn main() -> std::process::ExitCode {
    hookledger::run()
}
