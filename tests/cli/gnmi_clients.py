"""Outside clients of `ctl gnmi`, during an incast on a served switch.

gnmi_clients.py ROCE_SWITCH            pygnmi, pyang and Prometheus's format, in plain text and with TLS
gnmi_clients.py ROCE_SWITCH --soak     grpcurl, which must be on PATH, and a hundred subscribers for a minute
"""

import datetime
import http.client
import ipaddress
import json
import re
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf import descriptor_pb2, json_format
from pygnmi.client import gNMIclient
from pygnmi.spec.v080 import gnmi_pb2, gnmi_pb2_grpc
from scapy.all import IP, UDP, Ether

COMMAND = str(Path(sys.argv[1]).resolve())
DESIGN = Path(__file__).resolve().parents[2] / "examples/aggregation-lab.toml"
QUEUE = "qos/interfaces/interface[interface-id=port2]/output/queues/queue[name=3]/state"
DEPTH = "roce-switch/ports/port[name=port2]/priorities/priority[index=3]/queue-bytes"
PAUSES = "roce-switch/ports/port[name=port0]/priorities/priority[index=3]/pfc/pause-sent"
EVENTS = "roce-switch/event-log/events"
WATCHED = [QUEUE, DEPTH, PAUSES, EVENTS]
FRAME_BYTES = 1000
stack = ExitStack()
folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))


def start(*words, **options):
    child = subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True, **options)
    stack.callback(child.wait)
    stack.callback(child.kill)
    return child


def ctl(*words):
    return subprocess.check_output([COMMAND, "ctl", "--control=unix:control", *words], cwd=folder, text=True)


def serve_gnmi(*options):
    child = start(COMMAND, "ctl", "--control=unix:control", "gnmi", "--listen=127.0.0.1:0", *options)
    return child, int(child.stdout.readline().rpartition(":")[2])


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.05)


class Incast:
    """Ports 0 and 1 send lossless RoCE to port 2, which a shaper slows down."""

    def __init__(self):
        ports = [f"--port={port}=unix:p{port}" for port in range(3)]
        self.switch = start(COMMAND, "serve", DESIGN, *ports, "--control=unix:control")
        self.switch.stdout.readline()
        self.guests, self.sent, self.received = [], 0, 0
        for port in range(3):
            self.guests.append(socket.socket(socket.AF_UNIX))
            self.guests[-1].connect(str(folder / f"p{port}"))
            self.switch.stdout.readline()
        ctl("table", "add", "mac", "02:00:00:00:00:09 => forward(2)")
        ctl("set", "shaper_rate", "4Mbps", "--port=2")
        threading.Thread(target=self.receive, daemon=True).start()

    def receive(self):
        stream = self.guests[2].makefile("rb")
        while length := stream.read(4):
            stream.read(*struct.unpack(">I", length))
            self.received += 1

    def run(self, frames=400):
        for port in range(2):
            head = Ether(src=f"02:00:00:00:01:0{port}", dst="02:00:00:00:00:09")
            head /= IP(src="192.0.2.1", dst="192.0.2.9", tos=106) / UDP(dport=4791)
            frame = bytes(head / bytes(FRAME_BYTES - len(head)))
            self.guests[port].sendall(frames * (struct.pack(">I", len(frame)) + frame))
        self.sent += 2 * frames
        eventually(lambda: self.received == self.sent)


def expected():
    """What `ctl counters` and `ctl log` say of the watched paths."""
    ports = json.loads(ctl("counters", "--format=json"))["interfaces"]
    queue, log = ports[2]["queues"][3], json.loads(ctl("log", "--json"))
    burst, event = log["events"][-1], f"{EVENTS}/event[number={log['logged'] - 1}]"
    values = {f"{QUEUE}/{name}": queue[name] for name in ["max-queue-len", "ecn-marked-pkts", "transmit-pkts"]}
    values |= {PAUSES: ports[0]["queues"][3]["pause_sent"], f"{event}/kind": "microburst"}
    values |= {f"{event}/peak-bytes": burst["peak_bytes"], f"{event}/length": burst["length_us"]}
    assert all(values.values()), values
    return values | {DEPTH: 0}


class Seen:
    """The values that a subscriber has had."""

    def __init__(self):
        self.latest, self.deepest, self.updates, self.is_synced = {}, 0, 0, False

    def add(self, path, value):
        self.latest[path] = value
        self.updates += 1
        self.deepest = max(self.deepest, value if path == DEPTH else 0)

    def follow(self, responses):
        try:
            for response in responses:
                self.is_synced |= response.sync_response
                for update in response.update.update:
                    keys = ["".join(f"[{name}={value}]" for name, value in own.key.items()) for own in update.path.elem]
                    path = "/".join(own.name + key for own, key in zip(update.path.elem, keys))
                    self.add(path, getattr(update.val, update.val.WhichOneof("value")))
        except grpc.RpcError as error:
            self.error = error

    def start(self, responses):
        threading.Thread(target=self.follow, args=[responses], daemon=True).start()
        eventually(lambda: self.is_synced)
        return self

    def check(self, values):
        eventually(lambda: values.items() <= self.latest.items())
        assert 0 < self.deepest <= values[f"{QUEUE}/max-queue-len"] + FRAME_BYTES, self.deepest


def request(mode, paths=WATCHED, **timing):
    subscriptions = [{"path": path, "mode": mode, **timing} for path in paths]
    return {"subscription": subscriptions, "mode": "stream", "encoding": "proto"}


def flat(messages):
    return {own["path"]: own["val"] for message in messages for own in message.get("update", {}).get("update", [])}


@contextmanager
def fails_with(code):
    try:
        yield
    except Exception as error:  # noqa: BLE001 - pygnmi wraps some errors of gRPC, and not others
        assert code in f"{error!r} {getattr(error, 'orig_exc', '')!r}", repr(error)
    else:
        raise AssertionError(f"no {code}")


def subscriptions(client, incast):
    modes = [request("on_change"), request("sample", sample_interval=200_000_000)]
    changes, samples = (Seen().start(client.subscribe(mode)) for mode in modes)
    poller = client.subscribe2(request("sample") | {"mode": "poll"})
    assert flat([poller.get_update(timeout=120)])[PAUSES] == 0
    incast.run()
    values = expected()
    for seen in changes, samples:
        seen.check(values)
    assert values.items() <= flat([poller.get_update(timeout=120)]).items()
    poller.close()
    assert values.items() <= flat(client.subscribe2(request("sample") | {"mode": "once"})).items()
    quiet, sampled = changes.updates, samples.updates
    eventually(lambda: samples.updates > sampled + 3 * len(samples.latest))
    assert changes.updates == quiet
    with fails_with("INVALID_ARGUMENT"):
        next(client.subscribe(request("sample", sample_interval=1_000_000)))
    with fails_with("NOT_FOUND"):
        next(client.subscribe(request("on_change", ["qos/interfaces/interfaec"])))
    return changes


def gets(client, incast):
    def get(path, encoding="json_ietf"):
        return client.get(path=[path], encoding=encoding)["notification"][0]["update"]

    counters = get("interfaces/interface[name=port2]/state/counters")[0]["val"]
    assert counters["openconfig-interfaces:out-octets"] == str(incast.sent * (FRAME_BYTES + 4))
    octets = [own["val"] for own in get("interfaces/interface[name=*]/state/counters/in-octets", "json")]
    assert octets == 2 * [incast.sent // 2 * (FRAME_BYTES + 4)] + [0, 0]
    assert [own["val"] for own in get(".../oper-status", "proto")] == ["UP", "UP", "UP", "DOWN"]
    interface = get("/")[0]["val"]["openconfig-interfaces:interfaces"]["interface"][0]
    assert interface["openconfig-if-ethernet:ethernet"]["state"]["port-speed"] == "openconfig-if-ethernet:SPEED_1GB"
    with fails_with("NOT_FOUND"):
        get("interfaces/interface[name=port9]")
    with fails_with("UNIMPLEMENTED"):
        client.set(delete=["interfaces"])

    (folder / "roce-switch.yang").write_bytes(subprocess.check_output([COMMAND, "schema", "yang"]))
    pyang = [Path(sys.executable).with_name("pyang"), "--strict", "-Werror", "-f", "flatten", "roce-switch.yang"]
    nodes = subprocess.check_output([*pyang, "--flatten-keyword"], cwd=folder, text=True).split()
    modelled = {node.removesuffix(",leaf").rpartition(":")[2] for node in nodes if node.endswith(",leaf")}
    served = {re.sub(r"\[.*?]", "", own["path"]) for own in get("roce-switch", "proto")}
    table_events = {f"{EVENTS}/event/{name}" for name in ["name", "value"]}
    assert served | table_events == modelled, served ^ modelled
    assert "roce-switch" in [model["name"] for model in client.capabilities()["supported_models"]]


def certificate(name, authority=None):
    """Writes NAME.pem and NAME.key. Without an authority it is one."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    (signer, issuer), now = authority or (key, subject), datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    builder = builder.add_extension(x509.BasicConstraints(authority is None, None), critical=True)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
    )
    pem = serialization.Encoding.PEM
    (folder / f"{name}.pem").write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return key, subject


def metrics(url, context=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    return direct.open(f"{url}/metrics", timeout=120).read().decode()


def tls():
    ours, theirs = certificate("ca"), certificate("other")
    for name, authority in [("server", ours), ("client", ours), ("stranger", theirs)]:
        certificate(name, authority)
    _, port = serve_gnmi("--tls-cert=server.pem", "--tls-key=server.key", "--tls-client-ca=ca.pem")
    files = {
        f"path_{kind}": str(folder / name)
        for kind, name in [("root", "ca.pem"), ("cert", "client.pem"), ("key", "client.key")]
    }
    with gNMIclient(target=("127.0.0.1", port), **files) as client:
        assert client.get(path=[DEPTH])["notification"][0]["update"][0]["val"] == 0
    served = []
    for name in ["client", "stranger", None, "plain"]:
        context = ssl.create_default_context(cafile=folder / "ca.pem")
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if name in ["client", "stranger"]:
            context.load_cert_chain(folder / f"{name}.pem", folder / f"{name}.key")
        try:
            served += [name] if metrics(f"http{'s' * (name != 'plain')}://127.0.0.1:{port}", context) else []
        except (OSError, http.client.HTTPException):
            pass
    assert served == ["client"], served


def check():
    incast = Incast()
    _, port = serve_gnmi()
    with gNMIclient(target=("127.0.0.1", port), insecure=True) as client:
        changes = subscriptions(client, incast)
        gets(client, incast)
        assert metrics(f"http://127.0.0.1:{port}") == ctl("counters", "--format=prometheus")
        tls()
        incast.switch.kill()
        eventually(lambda: hasattr(changes, "error"))
        assert changes.error.code() == grpc.StatusCode.UNAVAILABLE


def grpcurl(port, message):
    """It takes gNMI's descriptors from pygnmi's."""
    files = {}

    def add(file):
        for dependency in file.dependencies:
            add(dependency)
        files[file.name] = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)

    add(gnmi_pb2.DESCRIPTOR)
    (folder / "gnmi.protoset").write_bytes(descriptor_pb2.FileDescriptorSet(file=files.values()).SerializeToString())
    options = ["-plaintext", "-protoset", "gnmi.protoset", "-d", json_format.MessageToJson(message)]
    lines = []
    for line in start("grpcurl", *options, f"127.0.0.1:{port}", "gnmi.gNMI/Subscribe").stdout:
        lines.append(line)
        if line == "}\n":
            yield json_format.Parse("".join(lines), gnmi_pb2.SubscribeResponse())
            lines.clear()


def soak():
    incast = Incast()
    server, port = serve_gnmi()

    def subscribe(mode):
        channel = grpc.insecure_channel(
            f"127.0.0.1:{port}", [("grpc.use_local_subchannel_pool", 1), ("grpc.http2.bdp_probe", 0)]
        )
        stack.callback(channel.close)
        return gnmi_pb2_grpc.gNMIStub(channel).Subscribe(iter([message(mode)]))

    def resident_mib():
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) / 1024

    client = stack.enter_context(gNMIclient(target=("127.0.0.1", port), insecure=True))
    message = client._build_subscriptionrequest
    modes = [request("on_change"), request("sample", sample_interval=100_000_000)]
    readers = [Seen().start(grpcurl(port, message(mode))) for mode in modes]
    readers += [Seen().start(subscribe(modes[number % 2])) for number in range(98)]
    stalled = [subscribe(request("sample", ["/"], sample_interval=100_000_000)) for _ in range(10)]
    began, sizes, waits = time.monotonic(), [], []
    while time.monotonic() < began + 60:
        incast.run()
        asked = time.monotonic()
        ctl("status")
        waits.append(time.monotonic() - asked)
        sizes.append(resident_mib())
    values = expected()
    for seen in readers:
        seen.check(values)
    assert not re.search(r"^roce_switch_(roce_)?drop.* [1-9]", ctl("counters", "--format=prometheus"), re.MULTILINE)
    print(f"{len(readers)} subscribers, 2 of them grpcurl, agree with ctl, beside {len(stalled)} that never read.")
    print(f"All {incast.sent} frames came through. `ctl status` took at most {max(waits):.2f} s.")
    print(f"The server held {sizes[len(sizes) // 2]:.0f} MiB halfway, and {sizes[-1]:.0f} MiB at the end.")


with stack:
    (soak if sys.argv[2:] == ["--soak"] else check)()
