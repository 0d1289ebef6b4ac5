//! Captures built byte by byte, in the forms that other programs write.

use super::*;
use crate::frame::Frame;
use flate2::{Compression, write::GzEncoder};
use roce_spec::source::InputError;
use std::io::Write;
use std::time::Duration;

const MICROS: u32 = 0xa1b2_c3d4;
const NANOS: u32 = 0xa1b2_3c4d;
const ETHERNET: u32 = 1;

type Order = fn(u32) -> [u8; 4];

/// A classic file whose records each have a fraction of second 7, a length on the wire, and bytes.
fn pcap(order: Order, magic: u32, link_type: u32, records: &[(u32, u32, &[u8])]) -> Vec<u8> {
    let version = if order(1)[0] == 1 { 0x0004_0002 } else { 0x0002_0004 };
    let mut file = [magic, version, 0, 0, 65_535, link_type].map(order).concat();
    for &(fraction, wire_bytes, bytes) in records {
        file.extend([7, fraction, bytes.len() as u32, wire_bytes].map(order).concat());
        file.extend(bytes);
    }
    file
}

fn block(kind: u32, words: &[u32]) -> Vec<u8> {
    let length = 12 + 4 * words.len() as u32;
    [&[kind, length], words, &[length]].concat().into_iter().flat_map(u32::to_le_bytes).collect()
}

fn read(file: &[u8]) -> Result<(Vec<Captured>, Vec<String>), InputError> {
    let mut temporary = tempfile::NamedTempFile::new().unwrap();
    temporary.write_all(file).unwrap();
    let mut reader = CaptureReader::open(temporary.path())?;
    Ok((reader.by_ref().collect::<Result<_, _>>()?, reader.warnings()))
}

fn gzip(file: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(file).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn byte_order_time_unit_and_gzip_make_no_difference() {
    let expected = Captured { number: 1, time: Some(Duration::new(7, 5_000)), frame: Frame::new(vec![9; 42]) };
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        for (magic, fraction) in [(MICROS, 5), (NANOS, 5_000)] {
            let file = pcap(order, magic, ETHERNET, &[(fraction, 42, &[9; 42])]);
            for form in [gzip(&file), file] {
                assert_eq!(read(&form), Ok((vec![expected.clone()], vec![])));
            }
        }
    }
}

#[test]
fn an_fcs_is_removed_and_a_declared_one_is_checked() {
    let good = [&b"123456789"[..], &[0x26, 0x39, 0xf4, 0xcb]].concat();
    let records = [(0, 13, &good[..]), (0, 13, b"1234567890000")];
    let (frames, warnings) = read(&pcap(u32::to_le_bytes, MICROS, 0x2400_0001, &records)).unwrap();
    assert_eq!(frames[0].frame, Frame::new(b"123456789".to_vec()));
    assert!(frames[1].frame.bad && warnings.is_empty());

    let (frames, warnings) = read(&pcap(u32::to_le_bytes, MICROS, ETHERNET, &records)).unwrap();
    assert_eq!([frames[0].frame.to_vec(), frames[1].frame.to_vec()], [&good[..9], records[1].2]);
    assert!(warnings[0].contains("frame 1: ending in a right FCS"), "{warnings:?}");
}

#[test]
fn snapped_and_disordered_frames_are_kept_with_a_warning() {
    let records = [(9, 60, &[1; 60][..]), (3, 100, &[2; 64]), (10, 200, &[3; 64])];
    let (frames, warnings) = read(&pcap(u32::to_le_bytes, MICROS, ETHERNET, &records)).unwrap();
    assert_eq!(frames[1].frame.to_vec(), [vec![2; 64], vec![0; 36]].concat());
    assert!(warnings[0].contains("frame 2 and 1 more: cut short by the snap length"), "{warnings:?}");
    assert!(warnings[1].contains("frame 2: stamped earlier"), "{warnings:?}");
}

#[test]
fn pcapng_gives_each_interface_its_own_link_type_time_unit_and_fcs() {
    let packet = |interface, ticks| block(6, &[interface, 0, ticks, 16, 16, 1, 2, 3, 4]);
    let file = [
        block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, !0, !0]),
        // A MAC address of one byte, and a name that is not UTF-8.
        block(1, &[ETHERNET, 0, 0x0001_0006, 0, 0x0001_0002, 0xff, 0]),
        block(1, &[101, 0]),
        block(1, &[ETHERNET, 0, 0x0001_0009, 9, 0x0001_000d, 4, 0]),
        packet(0, 2),
        packet(1, 3),
        block(0x7777, &[0]),
        packet(2, 4_000),
        block(3, &[15, 1, 2, 3, 4]),
    ];
    let (frames, warnings) = read(&file.concat()).unwrap();
    let seen: Vec<_> =
        frames.iter().map(|captured| (captured.number, captured.time, captured.frame.length())).collect();
    let micros = |count| Some(Duration::from_micros(count));
    assert_eq!(seen, [(1, micros(2), 16), (3, micros(4), 12), (4, None, 15)]);
    assert!(warnings[0].contains("frame 2: skipped") && warnings[0].contains("RAW (101)"), "{warnings:?}");
}

#[test]
fn an_empty_capture_has_no_frames() {
    for file in [vec![], gzip(&[]), pcap(u32::to_be_bytes, NANOS, ETHERNET, &[])] {
        assert_eq!(read(&file), Ok((vec![], vec![])));
    }
}

#[test]
fn a_broken_capture_is_refused_with_the_place() {
    let with = |link_type, wire_bytes, bytes| {
        pcap(u32::to_le_bytes, MICROS, link_type, &[(0, 60, &[1; 60]), (0, wire_bytes, bytes)])
    };
    let sound = with(ETHERNET, 60, &[1; 60]);
    let zipped = gzip(&sound);
    let cases = [
        (sound[..sound.len() - 1].to_vec(), "frame 2 is cut off"),
        (sound[..10].to_vec(), "the file header is cut off"),
        (zipped[..zipped.len() - 12].to_vec(), "is cut off"),
        (with(113, 60, &[1; 60]), "link type LINUX_SLL (113)"),
        (with(ETHERNET, 60, &[1; 8]), "frame 2: the snap length left 8 of 60"),
        (with(ETHERNET, u32::MAX, &[1; 60]), "frame 2 is damaged"),
        (b"ports = 4\n".to_vec(), "not a capture"),
        (vec![0x28, 0xb5, 0x2f, 0xfd, 0], "compressed with zstd"),
    ];
    for (file, expected) in cases {
        let error = read(&file).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn no_change_of_one_byte_and_no_cut_makes_the_reader_panic() {
    let pcapng = [
        block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, !0, !0]),
        block(1, &[ETHERNET, 0, 0x0001_0009, 9, 0x0008_000e, 1, 0, 0]),
        block(6, &[0, !0, !0, 16, 16, 1, 2, 3, 4, 0x0004_0002, 4 << 5, 0]),
        block(3, &[15, 1, 2, 3, 4]),
    ];
    for sound in [pcapng.concat(), pcap(u32::to_be_bytes, MICROS, ETHERNET, &[(0, 16, &[1; 16])])] {
        assert!(read(&sound).is_ok() && read(&sound[..sound.len() - 1]).is_err());
        for place in 0..sound.len() {
            let changed = [0, 0x0c, 0x7f, 0xff].map(|byte| [&sound[..place], &[byte], &sound[place + 1..]].concat());
            for file in changed.iter().map(Vec::as_slice).chain([&sound[..place]]) {
                assert!(read(file).map_or_else(|error| !error.cure.is_empty(), |(frames, _)| frames.len() <= 2));
            }
        }
    }
}

#[test]
fn the_writer_gives_little_endian_nanosecond_pcap() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut writer = CaptureWriter::create(file.path()).unwrap();
    writer.write(7_000_000_123_999, &Frame::sparse(vec![5; 2], 4)).unwrap();
    writer.finish().unwrap();
    let mut expected = pcap(u32::to_le_bytes, NANOS, ETHERNET, &[(123, 4, &[5, 5, 0, 0])]);
    expected[16..20].copy_from_slice(&MAX_FRAME_BYTES.to_le_bytes());
    assert_eq!(std::fs::read(file.path()).unwrap(), expected);
}
