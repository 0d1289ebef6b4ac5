//! Recognises a capture's format by its first bytes, and gives the records of either format in one shape.

use super::pcapng::PcapNg;
use flate2::read::MultiGzDecoder;
use pcap_file::DataLink;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use std::error::Error;
use std::io::{self, Cursor, ErrorKind, Read};
use std::time::Duration;

/// The longest record or block that can be read.
pub const BUFFER_BYTES: usize = 1 << 20;

pub type Input = Box<dyn Read>;

/// A packet as the file holds it.
pub struct Record {
    pub time: Option<Duration>,
    pub link_type: DataLink,
    pub bytes: Vec<u8>,
    /// The length before the snap length cut it.
    pub wire_bytes: u32,
    /// The file says that the packet ends in an FCS.
    pub has_fcs: bool,
}

pub enum Fault {
    NotACapture,
    /// By this program.
    Packed(&'static str),
    CutOff,
    Damaged(String),
}

pub enum Records {
    /// A file of no bytes at all.
    Empty,
    Pcap(PcapReader<Input>),
    PcapNg(Box<PcapNg>),
}

impl Records {
    pub fn open(input: Input) -> Result<Self, Fault> {
        let (mut magic, mut input) = peek_magic(input)?;
        if magic.starts_with(&[0x1f, 0x8b]) {
            (magic, input) = peek_magic(Box::new(MultiGzDecoder::new(input)))?;
        }
        match magic[..] {
            [] => Ok(Self::Empty),
            [0x0a, 0x0d, 0x0d, 0x0a] => Ok(Self::PcapNg(Box::new(PcapNg::new(input)))),
            [0xa1, 0xb2, 0xc3, 0xd4]
            | [0xa1, 0xb2, 0x3c, 0x4d]
            | [0xd4, 0xc3, 0xb2, 0xa1]
            | [0x4d, 0x3c, 0xb2, 0xa1] => Ok(Self::Pcap(PcapReader::with_capacity(input, BUFFER_BYTES)?)),
            [0x28, 0xb5, 0x2f, 0xfd] => Err(Fault::Packed("zstd")),
            [0x04, 0x22, 0x4d, 0x18] => Err(Fault::Packed("lz4")),
            [0xfd, b'7', b'z', b'X'] => Err(Fault::Packed("xz")),
            [b'B', b'Z', b'h', _] => Err(Fault::Packed("bzip2")),
            [b'P', b'K', 3, 4] => Err(Fault::Packed("zip")),
            _ => Err(Fault::NotACapture),
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, Fault> {
        match self {
            Self::Empty => Ok(None),
            Self::Pcap(reader) => next_in_pcap(reader),
            Self::PcapNg(reader) => reader.next_record(),
        }
    }
}

/// The first four bytes, and the input with them put back. It never seeks, so that a pipe works.
fn peek_magic(mut input: Input) -> io::Result<(Vec<u8>, Input)> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(input))))
}

fn next_in_pcap(reader: &mut PcapReader<Input>) -> Result<Option<Record>, Fault> {
    /// The top bits of the link type field: "an FCS length follows", and a length of two 16-bit words.
    const FCS_MASK: u32 = 0xf400_0000;
    const FCS_OF_FOUR_BYTES: u32 = 0x2400_0000;
    let header = reader.header();
    let link_field = u32::from(header.datalink);
    // Raw packets, because some writers put a snap length in the header that their frames exceed.
    let Some(packet) = reader.next_raw_packet().transpose()? else { return Ok(None) };
    let fraction = match header.ts_resolution {
        PcapTsResolution::MicroSecond => Duration::from_micros(packet.ts_frac.into()),
        PcapTsResolution::NanoSecond => Duration::from_nanos(packet.ts_frac.into()),
    };
    Ok(Some(Record {
        time: Some(Duration::from_secs(packet.ts_sec.into()) + fraction),
        link_type: DataLink::from(link_field & 0xffff),
        bytes: packet.data.into_owned(),
        wire_bytes: packet.orig_len,
        has_fcs: link_field & FCS_MASK == FCS_OF_FOUR_BYTES,
    }))
}

pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}

impl<E: Error + 'static> From<E> for Fault {
    fn from(error: E) -> Self {
        let cause = root_cause(&error);
        match cause.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(ErrorKind::UnexpectedEof) => Self::CutOff,
            _ => Self::Damaged(cause.to_string()),
        }
    }
}
