//! What people read after a run, all made from a scenario and its outcome.
//!
//! - [`Verdict`] answers a few questions in words, each a [`Finding`], and ends with [`Advice`].
//! - [`page()`] is `report.html`, [`write_flows`] is `flows.csv`, and [`Details`] is a run's part of `summary.json`
//!   and its other CSV files.
//! - [`sweep`] has the grid of a sweep, the record of its finished runs, and its table and page.

mod advice;
mod balance;
mod collectives;
mod completion;
mod csv;
mod drawing;
mod events;
mod fabric;
mod facts;
mod figures;
mod finding;
mod format;
mod hops;
mod losses;
mod page;
mod plot;
mod steps;
mod summary;
pub mod sweep;
mod tables;
mod uplinks;
mod verdict;

pub use advice::Advice;
pub use completion::Completion;
pub use csv::write_flows;
pub use finding::{Finding, Tone};
pub use page::page;
pub use summary::{Details, List};
pub use verdict::{Verdict, overflow};
