//! The shared pipeline that every port's headers go through: the tables, and then admission to the buffer.

pub(crate) mod admission;
pub(crate) mod event_queue;
pub(crate) mod match_action;
