//! WRITE and SEND with selective repeat, in which the responder keeps packets in any order.
//!
//! An answer's PSN is the first that is missing. In the place of RC's count of messages it has the PSN of the packet that
//! it answers, and a NAK says that this one was trimmed. Its bitmap says which of those around it have come.

mod requester;
mod responder;

pub(super) use requester::Requester;
pub(super) use responder::Responder;

/// Bit 0 of the bitmap is for the packet so many before the one that is answered.
const BITMAP_BEHIND: i64 = 40;
/// Unless a packet asks for an ACK or has a mark, only one in so many gets one.
const PACKETS_PER_ACK: u32 = 4;
