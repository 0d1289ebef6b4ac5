"""Prints pairs of frames in hex: one for the router, and what scapy makes of it one hop later.

The frames are built here or taken from the captures that the arguments name. Scapy works out the IPv4 checksum and the
ICRC of the second frame afresh.
"""

import sys

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, TCP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from scapy.utils import rdpcap

ROUTER = "02:00:00:00:00:fe"
FRAMES_OF_A_CAPTURE = 24


def built():
    roce = UDP(sport=49152, dport=4791, chksum=0) / BTH(opcode=4, dqpn=0x12) / bytes(range(32))
    tcp = TCP(sport=1234, dport=80) / b"odd"
    packets = [
        IP(src="192.0.2.1", dst="203.0.113.9", tos=26 << 2 | 2) / roce,
        IP(src="192.0.2.1", dst="203.0.113.9", ttl=2, options=[IPOption_Router_Alert()]) / tcp,
        IP(src="203.0.113.9", dst="192.0.2.1", ttl=255) / roce,
        IPv6(src="2001:db8:1::1", dst="2001:db8:2::9", tc=26 << 2 | 2) / roce,
        IPv6(src="2001:db8:1::1", dst="2001:db8:2::9", hlim=2) / IPv6ExtHdrDestOpt() / tcp,
        IPv6(src="2001:db8:2::9", dst="2001:db8:1::1", hlim=255) / roce,
    ]
    ethernet = Ether(src="02:00:00:00:00:01", dst=ROUTER)
    links = [ethernet, ethernet / Dot1Q(vlan=5, prio=3), ethernet / Dot1AD(vlan=6) / Dot1Q(vlan=7)]
    return [Ether(bytes(link / packet)) for link in links for packet in packets]


def main() -> None:
    recorded = [[frame for frame in rdpcap(path) if BTH in frame][:FRAMES_OF_A_CAPTURE] for path in sys.argv[1:]]
    for frame in built() + [frame for frames in recorded for frame in frames]:
        frame.dst = ROUTER
        sent = bytes(frame)
        frame.src = ROUTER
        if IP in frame:
            frame[IP].ttl -= 1
            del frame[IP].chksum
        else:
            frame[IPv6].hlim -= 1
        if BTH in frame:
            frame[BTH].icrc = None
        print(sent.hex(), bytes(frame).hex())


if __name__ == "__main__":
    main()
