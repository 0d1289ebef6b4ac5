"""Tests of a switch that bridges between ports 0 and 1, as every preset does. Copy one to start your own."""

import itertools
import random

import cocotb
from cocotbext.axi import AxiResp, AxiStreamFrame
from harness import PORTS, REGISTERS, Switch
from scapy.contrib.mac_control import MACControlClassBasedFlowControl
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

# The priority of DSCP 26.
PRIORITY = 3
ECT, CE = 2, 3
HAS_PFC = REGISTERS.get("port1.lossless", {"reset": 0})["reset"] >> PRIORITY & 1
HAS_ECN = REGISTERS.get("port1.ecn_mark", {"reset": 0})["reset"] >> PRIORITY & 1
TIMEOUT = {"timeout_time": 2, "timeout_unit": "ms"}


def roce(source, destination, psn, payload_bytes=64, ecn=ECT):
    """An RDMA SEND from one host to another. Host N is on port N."""
    ethernet = Ether(src=f"02:00:00:00:00:{source + 1:02x}", dst=f"02:00:00:00:00:{destination + 1:02x}")
    ip = IP(src=f"192.0.2.{source + 1}", dst=f"192.0.2.{destination + 1}", tos=26 << 2 | ecn)
    payload = random.Random(psn).randbytes(payload_bytes)
    return bytes(ethernet / ip / UDP(sport=49152, dport=4791, chksum=0) / BTH(opcode=4, dqpn=17, psn=psn) / payload)


def pfc(quanta):
    pause = MACControlClassBasedFlowControl(c3_enabled=1, c3_pause_time=quanta)
    return bytes(Ether(src="02:00:00:00:00:02", dst="01:80:c2:00:00:01", type=0x8808) / pause).ljust(60, b"\0")


@cocotb.test(**TIMEOUT)
async def registers_read_as_listed(dut):
    switch = await Switch.start(dut)
    for name, register in REGISTERS.items():
        blocks = name.split(".")[:-1]
        if all(block in ("port1", f"queue{PRIORITY}") or not blocks[0].startswith("port") for block in blocks):
            value = await switch.read(name)
            assert value >> register["bits"] == 0 and register["reset"] in (None, value), f"{name} is {value:#x}"
    assert (await switch.bus.write(REGISTERS["identity"]["address"], bytes(4))).resp == AxiResp.SLVERR


@cocotb.test(**TIMEOUT)
async def frames_cross_with_gaps_stalls_and_a_reset(dut):
    switch = await Switch.start(dut)
    await switch.sources[0].send(roce(0, 1, 0, 256))
    await switch.dut.tx1_tvalid.rising_edge
    await switch.reset()

    await switch.sources[1].send(roce(1, 0, 0))
    for port in set(range(PORTS)) - {1}:
        assert await switch.receive(port) == roce(1, 0, 0), "an unknown address is flooded"

    switch.sources[0].set_pause_generator(itertools.cycle([0, 0, 1]))
    switch.sinks[1].set_pause_generator(itertools.cycle([0, 0, 0, 1, 1]))
    frames = [roce(0, 1, psn, payload_bytes) for psn, payload_bytes in enumerate([2, 3, 4, 5, 7, 71, 200])]
    await switch.sources[0].send(AxiStreamFrame(roce(0, 1, 99), tuser=1))
    for frame in frames:
        await switch.sources[0].send(frame)
    assert [await switch.receive(1) for _ in frames] == frames
    assert await switch.read("port0.drop_bad") == 1
    assert await switch.read("cells_free") == await switch.read("cells")
    assert all(sink.empty() for sink in switch.sinks), "a learned address is not flooded"


@cocotb.test(skip=not (HAS_PFC and HAS_ECN), **TIMEOUT)
async def a_paused_queue_fills_marks_and_pauses_its_sender(dut):
    switch = await Switch.start(dut)
    for name, value in [("kmin", 0), ("kmax", 0)]:
        await switch.write(f"port1.queue{PRIORITY}.{name}", value)
    for name, value in [("xon_cells", 0), ("xoff_cells", 2)]:
        await switch.write(f"port0.{name}", value)
    await switch.sources[1].send(pfc(0xFFFF))
    await switch.sources[1].wait()
    for psn in range(3):
        await switch.sources[0].send(roce(0, 1, psn))
    assert Ether(await switch.receive(0)).c3_pause_time > 0
    await switch.wait(200)
    assert switch.sinks[1].empty(), "nothing is sent while paused"

    await switch.sources[1].send(pfc(0))
    # Scapy works out the checksum and the ICRC of what it expects. Nothing waits behind the last frame.
    expected = [roce(0, 1, psn, ecn=ecn) for psn, ecn in enumerate([CE, CE, ECT])]
    assert [await switch.receive(1) for _ in expected] == expected
    assert Ether(await switch.receive(0)).c3_pause_time == 0
