//! The captures being played: the next frame of each, and the port that it goes to.

use super::snapped::FieldsRead;
use crate::capture::CaptureReader;
use roce_model::frame::Frame;
use roce_spec::design::Design;
use roce_spec::source::InputError;
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Input {
    /// `None` deals the source addresses out to the ports in turn.
    pub port: Option<usize>,
    pub path: PathBuf,
}

/// A frame that has been read and not yet handed to its sender.
pub(super) struct Head {
    /// Never before that of an earlier frame of the file. `None` until the file has given a time.
    pub time: Option<Duration>,
    pub port: usize,
    pub frame: Frame,
}

struct Cursor {
    reader: CaptureReader,
    port: Option<usize>,
    /// The last timestamp, and when its frame is due.
    last: Option<(Duration, Duration)>,
    head: Option<Head>,
}

impl Cursor {
    /// When the next frame is due. Those that are stamped before one that has gone keep the gaps between them.
    fn due(&mut self, stamp: Option<Duration>) -> Option<Duration> {
        if let Some(stamp) = stamp {
            let late = self.last.filter(|&(_, due)| stamp < due);
            self.last =
                Some((stamp, late.map_or(stamp, |(before, due)| due.saturating_add(stamp.saturating_sub(before)))));
        }
        self.last.map(|(_, due)| due)
    }
}

pub(super) struct Inputs<'a> {
    fields_read: FieldsRead<'a>,
    cursors: Vec<Cursor>,
    ports: usize,
    dealt: HashMap<[u8; 6], usize>,
}

impl<'a> Inputs<'a> {
    pub fn open(inputs: &[Input], design: &'a Design) -> Result<Self, InputError> {
        let (ports, fields_read) = (design.ports(), FieldsRead::new(design));
        let mut opened = Self { fields_read, cursors: Vec::new(), ports, dealt: HashMap::new() };
        for (index, Input { port, path }) in inputs.iter().enumerate() {
            if let Some(port) = port.filter(|&port| port >= ports) {
                let (location, help) = (format!("{port}={}", path.display()), format!("use ports 0 to {}", ports - 1));
                return Err(InputError::new(location, format!("the design has no port {port}"), help));
            }
            opened.cursors.push(Cursor { reader: CaptureReader::open(path)?, port: *port, last: None, head: None });
            opened.take(index)?;
        }
        Ok(opened)
    }

    /// The input whose head is the earliest of those for a port that `has_room`, and the time of that head.
    pub fn earliest(&self, has_room: impl Fn(usize) -> bool) -> Option<(usize, Option<Duration>)> {
        let heads = self.cursors.iter().enumerate().filter_map(|(index, cursor)| Some((index, cursor.head.as_ref()?)));
        heads
            .filter(|(_, head)| has_room(head.port))
            .map(|(index, head)| (index, head.time))
            .min_by_key(|&(_, time)| time)
    }

    /// Gives the head of one input and reads the next.
    pub fn take(&mut self, index: usize) -> Result<Option<Head>, InputError> {
        let cursor = &mut self.cursors[index];
        let next = cursor.reader.next().transpose()?;
        if let Some(field) = next.as_ref().and_then(|captured| self.fields_read.missing_from(&captured.frame)) {
            let reason = format!("the snap length has cut off `{field}`, on which the design's tables depend");
            return Err(cursor.reader.error(&reason, "capture with a longer one, such as `tcpdump -s 128`"));
        }
        let next = next.map(|captured| {
            let turn = self.dealt.len() % self.ports;
            let port = cursor.port.unwrap_or_else(|| *self.dealt.entry(captured.frame.bytes_at(6)).or_insert(turn));
            Head { time: cursor.due(captured.time), port, frame: captured.frame.padded() }
        });
        Ok(std::mem::replace(&mut cursor.head, next))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.cursors.iter().flat_map(|cursor| cursor.reader.warnings()).collect()
    }
}
