use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_the_heap_small();
    nodedrift::cli::main()
}

/// Left to itself glibc keeps a heap for each thread, and in each the room that a page of ASGs once needed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
fn keep_the_heap_small() {
    // SAFETY: `mallopt` takes plain numbers, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 * 1024);
    }
}
