fn main() -> std::process::ExitCode {
    dovetail::run()
}
