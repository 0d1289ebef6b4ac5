//! Reads the switch for all clients together, and only while some client waits.
//!
//! No client is written to while the switch is held, so none can keep it from others.

use crate::snapshot::Snapshot;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tonic::Status;

const LEAST_REST: Duration = Duration::from_millis(20);

/// When a reading began, and what it found.
type Latest = (Instant, Result<Arc<Snapshot>, String>);

#[derive(Clone)]
pub struct Sampler {
    requests: SyncSender<()>,
    latest: watch::Receiver<Option<Latest>>,
}

impl Sampler {
    pub fn start(mut read: impl FnMut() -> Result<Snapshot, String> + Send + 'static) -> std::io::Result<Self> {
        let ((requests, asked), (publisher, latest)) = (sync_channel(1), watch::channel(None));
        std::thread::Builder::new().spawn(move || {
            for () in asked {
                let began = Instant::now();
                publisher.send_replace(Some((began, read().map(Arc::new))));
                // However long a reading takes, others have the registers for as long.
                std::thread::sleep(began.elapsed().max(LEAST_REST));
            }
        })?;
        Ok(Self { requests, latest })
    }

    /// A snapshot that begins after this call.
    pub async fn fresh(&self) -> Result<Arc<Snapshot>, Status> {
        self.since(Instant::now()).await
    }

    /// A snapshot that began at `time` or later, which must have passed.
    pub async fn since(&self, time: Instant) -> Result<Arc<Snapshot>, Status> {
        let is_new = |latest: &Option<Latest>| latest.as_ref().is_some_and(|(began, _)| *began >= time);
        let mut latest = self.latest.clone();
        if !is_new(&latest.borrow()) {
            // If a request is waiting already, its reading has not begun.
            let _ = self.requests.try_send(());
        }
        let found = latest.wait_for(is_new).await.ok().and_then(|latest| latest.clone());
        found.map_or(Err("the switch is no longer read".into()), |(_, found)| found).map_err(Status::unavailable)
    }
}
