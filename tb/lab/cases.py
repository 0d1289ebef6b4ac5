"""The lab's networks, and what runs on them."""

import json
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from machines import TIMEOUT_SECONDS, Failed, Guest, Switch

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# These are as in examples/trees/two-leaves.toml. Port 2 of each leaf leads to the root.
TREE_SWITCHES = ["root", "left", "right"]
LEAF_WORKERS = 2
# These are as in lab.toml.
ROUTER_MAC = "02:00:00:00:00:fe"
ROUTED_NETWORKS = ["198.51.100", "203.0.113"]
PEER_IP = "192.0.2.100"
PEER_QP = 0x300
ROCE_PORT = (4791).to_bytes(2, "big")
INT_PORT = (9555).to_bytes(2, "big")
# These are as in int.toml.
INT_PORTS = 6
INT_CABLES = [(2, 3), (4, 5)]
PATH_MTU = 1024
# A worker that is told to wait for the others asks again after 82 ms, which a simulated switch can keep up with.
RNR_TIMER = 26
# A queue pair resends after this times 2 to the power of its timeout. Without loss it never needs to.
TIMEOUT_UNIT_SECONDS = 4.096e-6
PATIENT_TIMEOUT = 24
# Once it has done, rping closes a channel that its other thread still reads. If that thread notices, it fails with this.
RPING_LAST_LINE = "rdma_get_cm_event: Bad file descriptor"


@dataclass
class Lab:
    # In a tree, the root is first.
    switches: list[Switch]
    guests: list[Guest]

    @property
    def switch(self) -> Switch:
        return self.switches[0]

    @property
    def leaves(self) -> list[Switch]:
        """Every cable ends at just one of these."""
        return self.switches[1:] or self.switches

    def aggregation(self, action: str, *keys: str) -> str:
        """Sets, clears or shows the group, or the tree."""
        if len(self.switches) == 1:
            return self.switch.ctl("aggregation", action, "0", *keys)
        controls = [f"switch.{switch.out.name}.control={switch.control}" for switch in self.switches]
        return self.switch.ctl("tree", action, str(EXAMPLES / "trees/two-leaves.toml"), *controls, *keys)


@dataclass
class Tool:
    """A program that runs as a server on one guest and as its client on another."""

    server: str
    client: str
    # What the client prints when all went well, and how many RoCE frames it sends at least.
    success: str
    frames: int


@dataclass
class AllReduce:
    element: str
    verb: str
    elements: int
    loss: str = "0"
    start_psn: int = 0
    # The last worker starts only once the others have had to ask again many times.
    has_straggler: bool = False


def bridged_address(guest: Guest) -> str:
    return f"192.0.2.{guest.number}"


def routed_address(guest: Guest) -> str:
    return f"{ROUTED_NETWORKS[guest.port]}.2"


def set_up(lab: Lab, is_routed: bool) -> None:
    """All guests share a bridged network. The first two also have one each, between which the switch routes."""
    for guest in lab.guests:
        guest.run(f"ip address add {bridged_address(guest)}/24 dev eth0")
    first, second = lab.guests[:2]
    for guest, other in [(first, second), (second, first)]:
        guest.run(f"ip address add {routed_address(guest)}/24 dev eth0")
        guest.run(f"ip route add {ROUTED_NETWORKS[other.port]}.0/24 via {ROUTED_NETWORKS[guest.port]}.1")
    for address in [bridged_address(second), *([routed_address(second)] if is_routed else [])]:
        first.run(f"until ping -c 1 -W 5 {address}; do :; done")


def tools(rounds: int) -> dict[str, Tool]:
    # This one always resends after 67 ms, so its messages are short enough for a slow switch to keep up with that.
    pingpong = f"ibv_rc_pingpong --events --chk --mtu {PATH_MTU} --size 1100 --iters {rounds} --gid-idx {{gid}}"
    rping = f"rping -V -C {rounds} -S 1100 -a {{server}}"
    # Traffic class 106 is DSCP 26, which is lossless, with ECN.
    queue_pair = f"--mtu {PATH_MTU} --qp-timeout {PATIENT_TIMEOUT} --tx-depth 4 --tclass 106 -x {{gid}}"
    bandwidth = f"-F --size 16384 --iters {rounds} {queue_pair}"
    report = rf"^ *16384 +{rounds} "
    return {
        "ibv_rc_pingpong": Tool(f"tcp_listens {pingpong}", f"{pingpong} {{server}}", rf"^{rounds} iters", 2 * rounds),
        "rping": Tool(f"rdma_listens {rping} -s", f"{rping} -c -v", rf"rdma-ping-{rounds - 1}:", 4 * rounds),
        **{
            name: Tool(f"tcp_listens {name} {bandwidth}", f"{name} {bandwidth} {{server}}", report, frames)
            for name, frames in [("ib_write_bw", 16 * rounds), ("ib_read_bw", rounds)]
        },
    }


def point_to_point(tool: Tool, is_routed: bool, lab: Lab) -> str:
    client, server = lab.guests[:2]
    address = routed_address if is_routed else bridged_address
    lab.switch.newly_sent(server.port)
    server.type("serve " + tool.server.format(gid=server.gid_index(address(server)), server=address(server)))
    server.expect("listening")
    client.type(tool.client.format(gid=client.gid_index(address(client)), server=address(server)))
    said, said_by_server = client.finish(RPING_LAST_LINE), server.finish(RPING_LAST_LINE)
    if not re.search(tool.success, said, re.MULTILINE) or "invalid data" in said_by_server:
        raise Failed(f"the client said:\n{said}\nand the server:\n{said_by_server}")

    # The capture shows which way the frames took.
    ours = bytes(map(int, address(client).split(".")))
    frames = [
        frame for frame in lab.switch.newly_sent(server.port) if (frame[26:30], frame[36:38]) == (ours, ROCE_PORT)
    ]
    sources = {frame[6:12].hex(":") for frame in frames}
    if len(frames) < tool.frames or sources != {ROUTER_MAC if is_routed else client.mac}:
        raise Failed(f"{len(frames)} RoCE frames reached the server, from {sources}")
    return f"{len(frames)} RoCE frames to the server"


def all_reduce(job: AllReduce, lab: Lab) -> str:
    guests = lab.guests
    join_group(job, lab)
    lost_before = frames_lost(lab, job.loss)
    for guest in guests:
        if job.has_straggler and guest is guests[-1]:
            wait_for_retries(lab, guest)
        guest.type("")
    for guest in guests:
        if f"{job.elements} of {job.elements} elements are right" not in guest.finish():
            raise guest.failure("did not check every element", [])
    lost = frames_lost(lab, "0") - lost_before
    if (lost == 0) != (job.loss == "0"):
        raise Failed(f"{lost} frames were lost at a chance of {job.loss}")
    lab.aggregation("clear")
    return f"{job.elements} elements right on {len(guests)} guests, {lost} frames lost"


def join_group(job: AllReduce, lab: Lab) -> None:
    """Starts the workers, and tells the switch of their queue pairs. Each then waits for a line."""
    timeout = fitting_timeout(lab) if job.loss != "0" or job.has_straggler else PATIENT_TIMEOUT
    leaf_workers = len(lab.guests) // len(lab.leaves)
    work = f"{len(lab.guests)} {job.element} {job.verb} {job.elements} {job.start_psn} {timeout} {leaf_workers}"
    workers: dict[Switch, list[str]] = {leaf: [] for leaf in lab.leaves}
    for rank, guest in enumerate(lab.guests):
        # Connecting waits only a second for ARP, so a ping asks ahead of it. The peer does not answer the ping itself.
        guest.run(f"until grep '^{PEER_IP} .* 0x2 ' /proc/net/arp; do ping -c 1 -W 1 {PEER_IP} || :; done")
        guest.type(f"allreduce {guest.gid_index(bridged_address(guest))} {PEER_IP} {PEER_QP + rank} {rank} {work}")
    for rank, guest in enumerate(lab.guests):
        place = f'port = {guest.port}, mac = "{guest.mac}", ip = "{bridged_address(guest)}"'
        workers[guest.switch].append(f"{{ {place}, peer_qp = {PEER_QP + rank}, {guest.expect('qp = ')} }}")
    keys = [f"type={job.element}", "operator=sum", f"start_psn={job.start_psn}", f"rnr_timer={RNR_TIMER}"]
    for leaf, own in workers.items():
        table = "" if leaf is lab.switch else f"switch.{leaf.out.name}."
        keys.append(f"{table}workers=[{', '.join(own)}]")
    lab.aggregation("set", *keys)


def fitting_timeout(lab: Lab) -> int:
    """A queue pair's timeout for this machine as it is now. Resends that come too soon would bury a slow switch."""
    first, second = lab.guests[:2]
    # This is as much as a worker has in flight, there and back.
    ping = f"ping -c 1 -W {TIMEOUT_SECONDS} -s 8192 {bridged_address(second)}"
    pings = first.run(f"{ping} && {ping} && {ping}")
    longest_seconds = max(map(float, re.findall(r"time=([\d.]+) ms", pings))) / 1000
    return math.ceil(math.log2(max(0.1, 2 * longest_seconds) / TIMEOUT_UNIT_SECONDS))


def wait_for_retries(lab: Lab, straggler: Guest) -> None:
    """Until the first worker has sent its 8 packets 10 times more, which is more often than `retry_cnt` allows."""

    def duplicates() -> int:
        return int(
            json.loads(lab.leaves[0].ctl("counters", "--port=0", "--format=json"))["interfaces"][0]["agg_duplicates"]
        )

    enough, deadline = duplicates() + 80, time.monotonic() + TIMEOUT_SECONDS
    awaited = rf"(waits for|waits\n  worker) {bridged_address(straggler)}\s"
    while duplicates() < enough or not re.search(awaited, lab.aggregation("status")):
        if time.monotonic() > deadline:
            raise Failed("the workers do not keep asking, or the switch does not name the straggler")
        time.sleep(0.5)


def frames_lost(lab: Lab, chance_from_now: str) -> int:
    return sum(int(leaf.ctl("loss", chance_from_now).split()[0]) for leaf in lab.leaves)


def check_nothing_dropped(switch: Switch) -> None:
    totals = json.loads(switch.ctl("counters", "--format=json"))
    for port in totals["interfaces"]:
        for counts in [port, *port["queues"]]:
            for name in ["drop_bad", "drop_bad_header", "drop_ttl", "drop_headroom", "roce_drop_buffer"]:
                if counts.get(name):
                    raise Failed(f"{name} is {counts[name]} on {port['name']}")


def through_int(tool: Tool, lab: Lab) -> str:
    """On the second cable, all RoCE has INT with two hops of four words."""
    port = INT_CABLES[1][0]
    lab.switch.newly_sent(port)
    result = point_to_point(tool, False, lab)
    frames = lab.switch.newly_sent(port)
    carried = sum((frame[36:38], frame[43], frame[44:46]) == (INT_PORT, 3 + 2 * 4, ROCE_PORT) for frame in frames)
    if carried < tool.frames or any(frame[36:38] == ROCE_PORT for frame in frames):
        raise Failed(f"only {carried} of {len(frames)} frames had INT")
    return f"{result}, {carried} with INT"


def int_cases(is_short: bool) -> dict[str, Callable[[Lab], str]]:
    return {f"{name}-int": partial(through_int, tool) for name, tool in tools(rounds=8 if is_short else 200).items()}


def tree_cases(is_short: bool) -> dict[str, Callable[[Lab], str]]:
    others = AllReduce("fp32", "others", 10_001 if is_short else 50_001, "2%")
    return all_reduce_cases(is_short) | {"others-lossy": partial(all_reduce, others)}


def every_case(is_short: bool) -> dict[str, Callable[[Lab], str]]:
    cases: dict[str, Callable[[Lab], str]] = {}
    for way in ["bridged", "routed"]:
        for name, tool in tools(rounds=8 if is_short else 200).items():
            cases[f"{name}-{way}"] = partial(point_to_point, tool, way == "routed")
    return cases | all_reduce_cases(is_short)


def all_reduce_cases(is_short: bool) -> dict[str, Callable[[Lab], str]]:
    cases: dict[str, Callable[[Lab], str]] = {}
    # The last message is short, and the runs with loss cross the end of the PSNs.
    elements = 20_001 if is_short else 250_001
    for loss, suffix, start_psn in [("0", "", 0), ("2%", "-lossy", (1 << 24) - 30)]:
        for element in ["int32", "fp32"]:
            for verb in ["send", "write"]:
                if not is_short or (verb == "send") == ((element == "int32") == (loss == "0")):
                    job = AllReduce(element, verb, elements, loss, start_psn)
                    cases[f"allreduce-{element}-{verb}{suffix}"] = partial(all_reduce, job)
    cases["allreduce-straggler"] = partial(all_reduce, AllReduce("fp32", "send", 5_000, has_straggler=True))
    return cases
