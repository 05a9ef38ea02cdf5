// Each event makes many small allocations. With the system's allocator the service needs a fifth
// more CPU.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    hookledger::run()
}
