//! What passes between shards, and when each shard is next due.

use super::order::Departed;
use super::thread_pool::lock;
use roce_model::frame::Frame;
use roce_model::prefetch::prefetch_headers;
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
}

/// What a shard has taken from its mailbox, with each node's messages in a linked list.
#[derive(Default)]
pub(super) struct Inbox {
    batch: Batch,
    /// By node, and by message. A list ends with a number that no message has.
    first: Vec<u32>,
    next: Vec<u32>,
}

impl Inbox {
    /// Empties the mailbox. The shard must then say when it is next due.
    pub fn fill(&mut self, mailbox: &Mailbox, nodes: usize) {
        let mut batch = lock(&mailbox.batch);
        std::mem::swap(&mut *batch, &mut self.batch);
        mailbox.due.store(Picos::MAX, Relaxed);
        drop(batch);
        self.first.clear();
        self.first.resize(nodes, u32::MAX);
        self.next.resize(self.batch.messages.len(), 0);
        for (number, (message, next)) in self.batch.messages.iter().zip(&mut self.next).enumerate().rev() {
            *next = std::mem::replace(&mut self.first[message.to.node as usize], number as u32);
        }
    }

    /// Lets an empty mailbox have the memory again, which then need not be there twice.
    pub fn give_back(&mut self, mailbox: &Mailbox) {
        self.batch.messages.clear();
        let mut batch = lock(&mailbox.batch);
        if batch.messages.is_empty() {
            std::mem::swap(&mut batch.messages, &mut self.batch.messages);
        }
    }

    pub fn departures(&mut self) -> impl Iterator<Item = Departed> {
        self.batch.departures.drain(..)
    }

    /// Asks the processor for a node's frames, and says how many they are.
    #[inline]
    pub fn prefetch(&self, node: usize) -> usize {
        let (mut number, mut count) = (self.first[node] as usize, 0);
        while let Some(message) = self.batch.messages.get(number) {
            prefetch_headers(message.frame.head());
            (number, count) = (self.next[number] as usize, count + 1);
        }
        count
    }

    #[inline]
    pub fn take(&mut self, node: usize) -> Option<Message> {
        let number = self.first[node] as usize;
        let message = self.batch.messages.get_mut(number)?;
        self.first[node] = self.next[number];
        Some(Message { frame: std::mem::take(&mut message.frame), ..*message })
    }
}

/// A shard's batches for the others.
pub(super) struct Outgoing {
    batches: Vec<Batch>,
    /// The shards whose batch holds something.
    addressed: Vec<usize>,
    /// The messages in all of them.
    pub count: usize,
}

impl Outgoing {
    pub fn new(shards: usize) -> Self {
        Self { batches: std::iter::repeat_with(Batch::default).take(shards).collect(), addressed: Vec::new(), count: 0 }
    }

    #[inline]
    pub fn add(&mut self, shard: u32, message: Message) {
        let batch = self.batch_for(shard as usize);
        batch.due = batch.due.min(message.due);
        batch.messages.push(message);
        self.count += 1;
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
        self.count = 0;
        self.addressed.drain(..).for_each(|shard| mailboxes[shard].put(&mut self.batches[shard]));
    }
}
