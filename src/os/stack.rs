//! How much stack the system's limits leave room for.

#[cfg(unix)]
use std::process::Command;

const USUAL_BYTES: usize = 8 << 20;

/// The limit on the stack that the process started with, once that has been raised.
#[cfg(target_os = "linux")]
static ORIGINAL: std::sync::OnceLock<libc::rlimit> = std::sync::OnceLock::new();

#[cfg(target_os = "linux")]
macro_rules! limit_of {
    ($resource:expr) => {{
        let (rlim_cur, rlim_max) = (libc::RLIM_INFINITY, libc::RLIM_INFINITY);
        let mut limit = libc::rlimit { rlim_cur, rlim_max };
        // SAFETY: the call only fills in the struct.
        unsafe { libc::getrlimit($resource, &raw mut limit) };
        limit
    }};
}

/// `wanted`, or less if that is over one `share` of a limit on memory.
pub(crate) fn affordable_stack(wanted: usize, share: usize) -> usize {
    #[cfg(target_os = "linux")]
    let memory = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(|it| limit_of!(it).rlim_cur as usize);
    #[cfg(not(target_os = "linux"))]
    let memory = [usize::MAX; 2];
    wanted.min(USUAL_BYTES.max(memory[0].min(memory[1]) / share))
}

/// Lets the main thread's stack grow to `wanted`, and returns how much of that it may take.
#[cfg(target_os = "linux")]
pub(crate) fn grow_main_stack(wanted: usize) -> usize {
    let original = limit_of!(libc::RLIMIT_STACK);
    let rlim_cur = original.rlim_max.min(wanted as libc::rlim_t);
    if rlim_cur > original.rlim_cur {
        let rlim_max = original.rlim_max;
        if !set_limit(libc::rlimit { rlim_cur, rlim_max }) {
            return original.rlim_cur as usize;
        }
        ORIGINAL.get_or_init(|| original);
    }
    rlim_cur as usize
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn grow_main_stack(wanted: usize) -> usize {
    wanted.min(if cfg!(windows) { 1 << 20 } else { USUAL_BYTES })
}

/// Undoes `grow_main_stack` for another program, each of whose threads would reserve that much.
#[cfg(target_os = "linux")]
pub(crate) fn keep_usual_stack(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    if let Some(&original) = ORIGINAL.get() {
        let restore = move || {
            set_limit(original);
            Ok(())
        };
        // SAFETY: the closure makes one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(restore) };
    }
}

#[cfg(all(unix, not(target_os = "linux")))]
pub(crate) fn keep_usual_stack(_: &mut Command) {}

#[cfg(target_os = "linux")]
fn set_limit(limit: libc::rlimit) -> bool {
    // SAFETY: the call only reads the struct.
    unsafe { libc::setrlimit(libc::RLIMIT_STACK, &raw const limit) == 0 }
}
