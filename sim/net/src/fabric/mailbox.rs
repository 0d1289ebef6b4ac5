//! What passes between shards, and when each shard is next due.

use super::order::Departed;
use super::thread_pool::lock;
use roce_model::frame::Frame;
use roce_spec::time::Picos;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A frame on its way to a node.
pub(super) struct Message {
    pub to: RxPort,
    pub kind: Kind,
    /// When it starts to arrive.
    pub start: Picos,
    /// The node need not run for it before this.
    pub due: Picos,
    pub frame: Frame,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Wire,
    /// It has only the bytes so far, for a pin-level engine.
    Preview,
    InsideServer,
}

/// A port of one of a shard's nodes.
#[derive(Clone, Copy)]
pub(super) struct RxPort {
    pub node: u32,
    pub port: u8,
}

/// What one shard has for another. Each wire's frames are in their order.
pub(super) struct Batch {
    pub messages: Vec<Message>,
    pub departures: Vec<Departed>,
    /// That of the earliest message.
    pub due: Picos,
}

impl Default for Batch {
    fn default() -> Self {
        Self { messages: Vec::new(), departures: Vec::new(), due: Picos::MAX }
    }
}

/// Threads that work on neighbouring shards must not share a cache line.
#[repr(align(128))]
#[derive(Default)]
pub(super) struct Mailbox {
    batch: Mutex<Batch>,
    /// It is read only between rounds, which order all that is done in them.
    due: AtomicU64,
}

impl Mailbox {
    pub fn due(&self) -> Picos {
        self.due.load(Relaxed)
    }

    pub fn wake(&self, time: Picos) {
        self.due.fetch_min(time, Relaxed);
    }

    /// Empties `from` into the box.
    pub fn put(&self, from: &mut Batch) {
        let mut batch = lock(&self.batch);
        batch.messages.append(&mut from.messages);
        batch.departures.append(&mut from.departures);
        self.wake(std::mem::replace(&mut from.due, Picos::MAX));
    }

    /// Swaps the contents for an empty batch. The shard must then say when it is next due.
    pub fn take(&self, empty: &mut Batch) {
        let mut batch = lock(&self.batch);
        std::mem::swap(&mut *batch, empty);
        self.due.store(Picos::MAX, Relaxed);
    }
}

/// A shard's batches for the others.
pub(super) struct Outgoing {
    batches: Vec<Batch>,
    /// The shards whose batch holds something.
    addressed: Vec<usize>,
}

impl Outgoing {
    pub fn new(shards: usize) -> Self {
        Self { batches: std::iter::repeat_with(Batch::default).take(shards).collect(), addressed: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, shard: u32, message: Message) {
        let batch = self.batch_for(shard as usize);
        batch.due = batch.due.min(message.due);
        batch.messages.push(message);
    }

    #[inline]
    pub fn add_departure(&mut self, shard: u32, departed: Departed) {
        self.batch_for(shard as usize).departures.push(departed);
    }

    #[inline]
    fn batch_for(&mut self, shard: usize) -> &mut Batch {
        let batch = &mut self.batches[shard];
        if batch.messages.is_empty() && batch.departures.is_empty() {
            self.addressed.push(shard);
        }
        batch
    }

    pub fn send(&mut self, mailboxes: &[Mailbox]) {
        self.addressed.drain(..).for_each(|shard| mailboxes[shard].put(&mut self.batches[shard]));
    }
}
