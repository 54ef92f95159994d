//! The part of the build script that links the shell to start sooner.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// Written by `record`, beside this file.
const FUNCTIONS: &str = include_str!("functions.txt");
/// Loading libgcc_s is a twentieth of the start-up.
const STATIC_UNWINDER: &str = "-Wl,--whole-archive,-l:libgcc_eh.a,--no-whole-archive";

pub fn for_a_quick_start() {
    let is_native = |name| env::var(name).is_ok_and(|it| it == "x86_64-unknown-linux-gnu");
    let is_static = env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
    if !is_native("HOST") || !is_native("TARGET") {
        return;
    }
    let unwinder = (!is_static).then(|| STATIC_UNWINDER.to_owned());
    let order = is_release.then(ordering_argument).flatten();
    for argument in unwinder.into_iter().chain(order) {
        if linker_accepts(&argument) == Some(true) {
            println!("cargo:rustc-link-arg-bin=litesh={argument}");
        }
    }
}

/// Side by side, the functions that every run calls take far fewer pages to map.
fn ordering_argument() -> Option<String> {
    let section = |function| format!("*(.text*.{function})\n");
    let sections: String = FUNCTIONS.lines().map(section).collect();
    let script = format!("SECTIONS {{ .text.start : {{\n{sections}}} }} INSERT BEFORE .text;\n");
    let path = output("start.ld")?;
    fs::write(&path, script).ok()?;
    Some(format!("-T{}", path.to_str()?))
}

/// Some linkers read no such script, and some systems lack the unwinder's archive.
fn linker_accepts(argument: &str) -> Option<bool> {
    let source = output("probe.rs")?;
    fs::write(&source, "fn main() {}").ok()?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let linker = env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}"));
    let linked = Command::new(env::var_os("RUSTC")?)
        .args(flags.split_terminator('\x1f'))
        .args(linker)
        .arg(format!("-Clink-arg={argument}"))
        .arg("-o")
        .args([output("probe")?, source])
        .output();
    Some(linked.ok()?.status.success())
}

fn output(name: &str) -> Option<PathBuf> {
    Some(PathBuf::from(env::var_os("OUT_DIR")?).join(name))
}
