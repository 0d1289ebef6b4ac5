//! Reads the Ethernet frames of a capture one at a time, as they were on the wire but without their FCS.

use super::MAX_FRAME_BYTES;
use super::cooked::{Cooked, has_unknown_destination};
use super::erf::{self, Content};
use super::formats::Records;
use super::record::{Fault, Fcs, Record};
use super::warnings::{CaptureWarnings, link_type_name};
use pcap_file::DataLink;
use roce_model::frame::Frame;
use roce_spec::headers::Header;
use roce_spec::source::{InputError, open_input};
use roce_spec::wire::FCS_BYTES;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct Captured {
    /// Its place in the file, from 1, as Wireshark counts.
    pub number: u64,
    /// Since the epoch. A pcapng simple packet has none.
    pub time: Option<Duration>,
    /// Not padded. Zeros stand for what a snap length cut off, and a wrong FCS makes it `bad`.
    pub frame: Frame,
}

/// An iterator over a capture's frames, which ends after the first error.
pub struct CaptureReader {
    name: String,
    records: Records,
    records_read: u64,
    has_ethernet: bool,
    cooked: Cooked,
    latest: Option<Duration>,
    warnings: CaptureWarnings,
    ended: bool,
}

impl CaptureReader {
    pub fn open(path: &Path) -> Result<Self, InputError> {
        let name = path.display().to_string();
        if path.is_dir() {
            return Err(InputError::new(name, "is a folder", "name a pcap or pcapng file"));
        }
        let file = open_input(path).map_err(|error| {
            InputError::new(&name, format!("cannot be read: {error}"), "check the path and the file's permissions")
        })?;
        let records = Records::open(Box::new(file)).map_err(|fault| explain(fault, &name, "the file header"))?;
        let (cooked, warnings) = Default::default();
        Ok(Self { name, records, records_read: 0, has_ethernet: false, cooked, latest: None, warnings, ended: false })
    }

    /// A sentence for each way in which the frames so far were not as on the wire.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.warnings().into_iter().map(|warning| format!("{}: {warning}", self.name)).collect()
    }

    /// An error about the frame last read.
    pub fn error(&self, reason: &str, help: &str) -> InputError {
        InputError::new(&self.name, format!("frame {}: {reason}", self.records_read), help)
    }

    fn next_ethernet(&mut self) -> Result<Option<Captured>, InputError> {
        loop {
            self.records_read += 1;
            let (number, record) = (self.records_read, self.records.next_record());
            let Some(record) = record.map_err(|fault| self.explain(fault))? else {
                return self.check_some_were_ethernet().map(|()| None);
            };
            let Some(record) = self.ethernet_of(record).map_err(|fault| self.explain(fault))? else {
                // Classic pcap has one link type, so no Ethernet can follow unless that holds others.
                let holds_others =
                    |link_type| [DataLink::LINUX_SLL, DataLink::LINUX_SLL2, DataLink::ERF].contains(&link_type);
                if matches!(self.records, Records::Pcap(_)) && !self.warnings.other_link_type.is_some_and(holds_others)
                {
                    self.check_some_were_ethernet()?;
                }
                continue;
            };
            let time = record.time;
            if time.is_some() && time < self.latest {
                self.warnings.out_of_order.add(number);
            }
            (self.latest, self.has_ethernet) = (self.latest.max(time), true);
            return Ok(Some(Captured { number, time, frame: self.frame_of(record)? }));
        }
    }

    /// Takes the Ethernet frame out of a record, if it holds one.
    fn ethernet_of(&mut self, record: Record) -> Result<Option<Record>, Fault> {
        let (link_type, kept, wire_bytes) = (record.link_type, record.bytes.len(), record.wire_bytes);
        // ERF has lengths of its own, and pads its records.
        if kept > wire_bytes as usize && link_type != DataLink::ERF {
            return Err(Fault::Damaged(format!("it holds {kept} bytes, and says that the frame had {wire_bytes}")));
        }
        let ethernet = match link_type {
            DataLink::ETHERNET => Some(record),
            DataLink::LINUX_SLL | DataLink::LINUX_SLL2 => self.cooked.ethernet(record)?.inspect(|record| {
                if has_unknown_destination(record) {
                    self.warnings.unknown_destination.add(self.records_read);
                }
            }),
            DataLink::ERF => match erf::content(record)? {
                Content::Ethernet(record) => Some(record),
                Content::OtherLink => None,
                Content::NoPacket => return Ok(None),
            },
            _ => None,
        };
        if ethernet.is_none() {
            self.warnings.not_ethernet.add(self.records_read);
            self.warnings.other_link_type.get_or_insert(link_type);
        }
        Ok(ethernet)
    }

    fn check_some_were_ethernet(&self) -> Result<(), InputError> {
        let Some(link_type) = self.warnings.other_link_type.filter(|_| !self.has_ethernet) else { return Ok(()) };
        let (first, name) = (self.warnings.not_ethernet.first, link_type_name(link_type));
        let reason = format!("frame {first} has the link type {name}, and no frame is Ethernet");
        Err(InputError::new(&self.name, reason, "capture the traffic on an Ethernet interface"))
    }

    fn frame_of(&mut self, Record { bytes, wire_bytes, fcs, bad, .. }: Record) -> Result<Frame, InputError> {
        let (number, kept) = (self.records_read, bytes.len() as u32);
        let damaged = |why| Err(self.explain(Fault::Damaged(why)));
        if wire_bytes > MAX_FRAME_BYTES {
            return damaged(format!("it claims {wire_bytes} bytes, and the limit is {MAX_FRAME_BYTES}"));
        }
        let whole = kept == wire_bytes;
        // Classic pcap seldom declares an FCS, and only one frame in 2^32 ends in a right one by chance.
        let good_fcs = whole && ends_in_fcs(&bytes);
        let has_fcs = match fcs {
            Fcs::Bytes(FCS_BYTES) => true,
            Fcs::Bytes(0) | Fcs::Unknown => good_fcs,
            Fcs::Bytes(other) => {
                return damaged(format!("its FCS is said to have {other} bytes, and Ethernet's has 4"));
            }
            Fcs::Usual => good_fcs || bad || !whole,
        };
        let length = if has_fcs { wire_bytes.saturating_sub(FCS_BYTES) } else { wire_bytes };
        let bad = bad || has_fcs && whole && !good_fcs;
        if length < Header::Ethernet.bytes() && !bad {
            return damaged(format!("it has {length} bytes, which is less than an Ethernet header"));
        } else if kept < length.min(Header::Ethernet.bytes()) {
            let reason = format!("the snap length left {kept} of {length} bytes, too few to switch");
            return Err(self.error(&reason, "capture with `tcpdump -s 0` to keep whole frames"));
        }
        if kept < length {
            self.warnings.snapped.add(number);
        }
        if good_fcs && matches!(fcs, Fcs::Bytes(0) | Fcs::Unknown) {
            self.warnings.undeclared_fcs.add(number);
        }
        let mut frame = Frame::sparse(bytes, length);
        frame.set_captured(Some(kept));
        frame.bad = bad;
        Ok(frame)
    }

    fn explain(&self, fault: Fault) -> InputError {
        explain(fault, &self.name, &format!("frame {}", self.records_read))
    }
}

impl Iterator for CaptureReader {
    type Item = Result<Captured, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let item = self.next_ethernet().transpose();
        self.ended = !matches!(item, Some(Ok(_)));
        item
    }
}

fn ends_in_fcs(bytes: &[u8]) -> bool {
    bytes.split_last_chunk().is_some_and(|(data, fcs)| !data.is_empty() && crc32fast::hash(data).to_le_bytes() == *fcs)
}

fn explain(fault: Fault, name: &str, place: &str) -> InputError {
    const REPAIR: &str =
        "copy or record the capture again, or keep the first N frames with `editcap -r FILE fixed.pcapng 1-N`";
    match fault {
        Fault::NotACapture => InputError::new(
            name,
            "is not a capture: at offset 0 there is no pcap or pcapng signature, and no ERF record",
            "give a pcap, pcapng or ERF file, plain or gzipped; `editcap FILE new.pcapng` converts other formats",
        ),
        Fault::Packed(program) => InputError::new(
            name,
            format!("is compressed with {program}, and only gzip is read"),
            format!("unpack it with {program} first"),
        ),
        Fault::Joined => InputError::new(
            name,
            format!("{place} is the header of another capture, as `cat` leaves it"),
            "join captures with `mergecap`, or give each its own --in",
        ),
        Fault::CutOff => InputError::new(name, format!("{place} is cut off, or its length is wrong"), REPAIR),
        Fault::Damaged(why) => InputError::new(name, format!("{place} is damaged: {why}"), REPAIR),
    }
}
