"""Writes frames, and what scapy makes of them with their ECN field set and with a header put in, into three captures."""

import struct
import sys

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Raw
from scapy.utils import wrpcap


def frames(ecn, is_wrapped):
    ethernet = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
    ipv4 = {"src": "192.0.2.1", "dst": "192.0.2.2", "tos": 0xA4 | ecn}
    ipv6 = IPv6(src="2001:db8::1", dst="2001:db8::2", tc=0xAC | ecn, fl=0xDCBA9)
    for ip in [
        ethernet / IP(**ipv4),
        ethernet / Dot1Q(vlan=5) / IP(**ipv4, options=[IPOption_Router_Alert()]),
        ethernet / ipv6,
        ethernet / Dot1Q(vlan=5) / Dot1Q(vlan=6) / ipv6 / IPv6ExtHdrDestOpt(),
    ]:
        for length in [18, 19, 64, 1021]:
            data = bytes(at % 251 for at in range(length))
            for port, checksum, payload in [(53, None, data), (4791, 0, bytes(BTH(icrc=7) / data))]:
                hop = struct.pack("!HI14x", port, 0x12345678) if is_wrapped else b""
                yield ip / UDP(sport=7, dport=9000 if is_wrapped else port, chksum=checksum) / Raw(hop + payload)


for path, ecn, is_wrapped in zip(sys.argv[1:], [2, 3, 3], [False, True, False], strict=True):
    packets = [Ether(bytes(frame)) for frame in frames(ecn, is_wrapped)]
    for number, packet in enumerate(packets):
        packet.time = number / 50_000
    wrpcap(path, packets)
