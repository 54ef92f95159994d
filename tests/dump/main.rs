//! Whatever leaves a database as SQL, pages or text comes back the same.

#[path = "../common/mod.rs"]
mod common;
mod copies;
mod diff;
mod fidelity;
mod generate;
mod inserts;
mod round_trip;

use common::Folder;
use fastrand::Rng;

/// Runs `check` in a fresh folder for each seed. `LITESH_SEEDS` asks for more of them.
fn for_each_seed(usual: u64, check: impl Fn(&Folder, &mut Rng)) {
    let seeds = std::env::var("LITESH_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        check(&Folder::new(), &mut Rng::with_seed(seed));
    }
}

/// What `script` prints, byte for byte, after checking that it succeeded.
#[track_caller]
fn output(folder: &Folder, database: &str, script: impl AsRef<[u8]>) -> Vec<u8> {
    let ran = folder.script(&["-bail", database], script);
    ran.ok();
    ran.stdout
}

#[track_caller]
fn assert_same(folder: &Folder, databases: [&str; 2], fingerprint: &[u8]) {
    let [one, other] = databases.map(|name| folder.script(&["-bail", name], fingerprint).ok());
    let difference = one
        .lines()
        .zip(other.lines())
        .find(|(one, other)| one != other);
    assert_eq!(difference, None);
    assert_eq!(one, other);
}
