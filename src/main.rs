use std::process::ExitCode;

use rustix::process::{Resource, getrlimit, setrlimit};

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    keep_the_heap_small();
    allow_more_open_files();
    nodedrift::cli::main()
}

/// macOS starts at 256, which is less than the connections to a few regions and their clusters take.
fn allow_more_open_files() {
    const WANTED: u64 = 8192;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        limit.current = Some(limit.maximum.unwrap_or(WANTED).min(WANTED));
        // Where the system refuses, the limit stays as it was.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

/// Left to itself glibc keeps a heap for each thread, and in each the room that a page of ASGs once needed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
fn keep_the_heap_small() {
    // SAFETY: `mallopt` takes plain numbers, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 * 1024);
        // Small blocks that are freed merge at once, which is cheaper than sweeping them up after each poll.
        libc::mallopt(libc::M_MXFAST, 0);
        // The next poll needs this much again, and taking it from the kernel anew costs a fault for each page.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}
