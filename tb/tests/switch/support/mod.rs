//! What the topics share: designs, frames, and a switch to try them on.

mod bare;
pub mod designs;
pub mod frames;
mod rig;

pub use bare::Bare;
pub use rig::Rig;

pub type Random = rand_pcg::Pcg64Mcg;

pub fn seeded(seed: u64) -> Random {
    rand::SeedableRng::seed_from_u64(seed)
}

/// One of a few values, each as likely.
pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[rand::Rng::random_range(random, 0..choices.len())]
}
