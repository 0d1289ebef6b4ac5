"""Decodes INT-MD 2.1 and telemetry reports 2.0 with scapy, and checks lengths and checksums. Prints JSON."""

import json
import sys

from scapy.all import IP, UDP, BitField, ByteField, Ether, IntField, IPv6, Packet, ShortField, rdpcap

INT_PORT, REPORT_PORT = 9555, 9556
METADATA = [("node", 4), ("ports", 4), ("latency", 4), ("queue", 4), ("in", 8), ("out", 8), ("wide", 8), ("tx", 4)]


class IntMd(Packet):
    fields_desc = (
        BitField("type", 0, 4),
        BitField("next_protocol", 0, 2),
        BitField("reserved", 0, 2),
        ByteField("length", 0),
        ShortField("port", 0),
        BitField("version", 0, 4),
        BitField("flags", 0, 15),
        BitField("hop_words", 0, 5),
        ByteField("hops_left", 0),
        ShortField("bitmap", 0),
        BitField("domain", 0, 48),
    )


class Report(Packet):
    fields_desc = (
        BitField("version", 0, 4),
        BitField("hardware", 0, 6),
        BitField("sequence", 0, 22),
        IntField("node", 0),
        BitField("type", 0, 4),
        BitField("inner_type", 0, 4),
        ByteField("length", 0),
        ByteField("metadata_length", 0),
        ByteField("flags", 0),
        ShortField("bitmap", 0),
        BitField("domain", 0, 48),
        ShortField("ingress", 0),
        ShortField("egress", 0),
    )


def hops(payload):
    header = IntMd(payload[:16])
    assert (header.type, header.next_protocol, header.version, header.flags) == (1, 1, 2, 0)
    stack, found = payload[16 : 4 + 4 * header.length], []
    while stack:
        own, stack, hop = stack[: 4 * header.hop_words], stack[4 * header.hop_words :], {}
        for bit, (name, size) in enumerate(METADATA):
            if header.bitmap & 0x8000 >> bit:
                hop[name], own = int.from_bytes(own[:size]), own[size:]
        assert not own
        found.insert(0, hop)
    return {"hops": found, "port": header.port, "hops_left": header.hops_left}


def check_sums(frame):
    again = Ether(bytes(frame))
    again[UDP].len = None
    again[UDP].chksum = None if again[UDP].chksum else 0
    if IP in again:
        again[IP].len = again[IP].chksum = None
    else:
        again[IPv6].plen = None
    assert bytes(again) == bytes(frame)


def decode(frame):
    if UDP not in frame or frame[UDP].dport not in (INT_PORT, REPORT_PORT):
        return None
    check_sums(frame)
    payload = bytes(frame[UDP].payload)
    if frame[UDP].dport == INT_PORT:
        return hops(payload)
    report, inner = Report(payload[:24]), payload[24:]
    assert (report.version, report.type, report.bitmap, report.metadata_length) == (2, 1, 0x4000, 1)
    assert 4 * report.length == 12 + len(inner)
    fields = {name: report.getfieldval(name) for name in ("sequence", "node", "ingress", "egress")}
    return fields | hops(inner[{4: 20, 5: 40}[report.inner_type] + 8 :])


json.dump([decode(frame) for frame in rdpcap(sys.argv[1])], sys.stdout)
