"""Has scapy work out every IP checksum, TCP checksum and ICRC of some captures again, and prints counts as JSON."""

import json
import sys
from collections import Counter

from scapy.contrib.roce import AETH, BTH
from scapy.layers.inet import IP, TCP
from scapy.utils import rdpcap

CONGESTION_EXPERIENCED = 3
OPCODE_CNP = 0x81
SYNDROME_SEQUENCE_ERROR = 0x60


def main() -> None:
    counts = Counter(wrong=0)
    for frame in (frame for path in sys.argv[1:] for frame in rdpcap(path) if IP in frame):
        captured = bytes(frame)
        del frame[IP].chksum
        if TCP in frame:
            del frame[TCP].chksum
            counts["tcp"] += 1
        else:
            frame[BTH].icrc = None
            counts["roce"] += 1
            counts["cnp"] += frame[BTH].opcode == OPCODE_CNP
            counts["nak"] += AETH in frame and frame[AETH].syndrome == SYNDROME_SEQUENCE_ERROR
        counts["marked"] += frame[IP].tos & 3 == CONGESTION_EXPERIENCED
        counts["wrong"] += bytes(frame) != captured
    print(json.dumps(counts))


if __name__ == "__main__":
    main()
