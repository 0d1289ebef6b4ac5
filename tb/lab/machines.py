"""The processes of the lab: the served switch, and QEMU guests that take shell commands."""

import queue
import re
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import image

# Only a run that fails waits this long, so these allow for a slow and loaded machine.
TIMEOUT_SECONDS = 600
BUILD_TIMEOUT_SECONDS = 3600
# The last three keep the kernel from taking a starved emulator for broken hardware.
KERNEL_OPTIONS = [
    "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests",
    "no_timer_check nowatchdog rcupdate.rcu_cpu_stall_suppress=1",
]


class Failed(Exception):
    """A case did not pass."""


class Process:
    """A program whose lines can be waited for. They are also kept in a log."""

    def __init__(self, command: Sequence[str | Path], log: Path) -> None:
        self.log = log
        self.lines: queue.Queue[str | None] = queue.Queue()
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self) -> None:
        assert self.child.stdout
        with self.log.open("wb", buffering=0) as log:
            for line in self.child.stdout:
                log.write(line)
                self.lines.put(line.decode(errors="replace").rstrip())
        self.lines.put(None)

    def until(self, pattern: str, seconds: float = TIMEOUT_SECONDS) -> list[str]:
        """The lines up to and with the first that starts with `pattern`."""
        deadline, lines = time.monotonic() + seconds, list[str]()
        while not lines or not re.match(pattern, lines[-1]):
            try:
                line = self.lines.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise self.failure(f"did not go on in {seconds} s", lines) from None
            if line is None:
                raise self.failure("ended", lines)
            lines.append(line)
        return lines

    def failure(self, what: str, lines: list[str]) -> Failed:
        return Failed("\n    ".join([f"{self.log.stem} {what}:", *(line[:200] for line in lines[-20:] if line)]))

    def stop(self) -> int:
        self.child.terminate()
        try:
            self.child.wait(60)
        except subprocess.TimeoutExpired:
            self.child.kill()
        self.reader.join()
        return self.child.wait()


class Switch(Process):
    def __init__(self, command: Path, design: Path, engine: str, ports: int, sockets: Path, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        sockets.mkdir(exist_ok=True)
        self.command, self.out, self.control = command, out, f"unix:{sockets}/control"
        self.sockets = [sockets / f"port{port}" for port in range(ports)]
        self.bytes_read = {port: 24 for port in range(ports)}
        listen = [f"--port={port}=unix:{path}" for port, path in enumerate(self.sockets)]
        options = [f"--engine={engine}", f"--control={self.control}", "--pcap", f"--out={out}"]
        super().__init__([command, "serve", design, *listen, *options], out / "switch.log")

    def ctl(self, *words: str) -> str:
        command = [str(self.command), "ctl", f"--control={self.control}", *words]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode != 0:
            raise Failed(f"ctl {' '.join(words)}: {done.stderr}")
        return done.stdout

    def newly_sent(self, port: int) -> list[bytes]:
        """The frames that have left a port since the last call."""
        with (self.out / f"port{port}.pcap").open("rb") as capture:
            capture.seek(self.bytes_read[port])
            frames = []
            while len(header := capture.read(16)) == 16:
                (length,) = struct.unpack_from("<I", header, 8)
                if len(frame := capture.read(length)) < length:
                    break
                frames.append(frame)
                self.bytes_read[port] = capture.tell()
        return frames


def join(*sockets: Path) -> None:
    """Puts a cable between two ports."""

    def carry(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data)

    ends = [socket.socket(socket.AF_UNIX) for _ in sockets]
    for end, path in zip(ends, sockets, strict=True):
        end.connect(str(path))
    for way in [ends, ends[::-1]]:
        threading.Thread(target=carry, args=way, daemon=True).start()


class Guest(Process):
    """Its only way out is its port's socket."""

    def __init__(self, number: int, kernel: Path, initramfs: Path, switch: Switch, port: int) -> None:
        self.number, self.switch, self.port, self.mac = number, switch, port, f"02:00:00:00:00:{number:02x}"
        network = f"stream,id=cable,server=off,addr.type=unix,addr.path={switch.sockets[self.port]}"
        command = [
            # The RDMA tools spin while they wait, which must not starve the switch that they wait for.
            *["nice", "-n", "3", str(image.program("qemu-system-x86_64", "qemu-system-x86"))],
            *["-accel", "tcg", "-m", "256", "-nodefaults", "-display", "none", "-no-reboot"],
            *["-kernel", str(kernel), "-initrd", str(initramfs), "-append", " ".join(KERNEL_OPTIONS)],
            *["-serial", f"file:{switch.out}/guest{number}-kernel.log", "-serial", "stdio"],
            *["-netdev", network, "-device", f"virtio-net-pci,netdev=cable,mac={self.mac},romfile="],
        ]
        super().__init__(command, switch.out / f"guest{number}.log")

    def type(self, line: str) -> None:
        """Starts a command, or gives a line to the one that runs."""
        assert self.child.stdin
        try:
            self.child.stdin.write(f"{line}\n".encode())
            self.child.stdin.flush()
        except BrokenPipeError:
            raise self.failure("ended", []) from None

    def expect(self, pattern: str) -> str:
        """Waits for a line from the command that runs."""
        lines = self.until(f"{pattern}|@status")
        if lines[-1].startswith("@status"):
            raise self.failure("stopped early", lines)
        return lines[-1]

    def finish(self, harmless_last_line: str | None = None) -> str:
        """Waits for the command, or the boot, to succeed, and gives the rest of its output."""
        lines = list(filter(None, self.until("@status")))
        if lines[-1] != "@status 0" and lines[-2:-1] != [harmless_last_line]:
            raise self.failure("failed", lines)
        return "\n".join(lines[:-1])

    def run(self, command: str) -> str:
        self.type(command)
        return self.finish()

    def gid_index(self, address: str) -> int:
        """The kernel adds an address's GID a moment after the address."""
        gid = "ffff:{:02x}{:02x}:{:02x}{:02x}".format(*map(int, address.split(".")))
        found = self.run(f"until grep -sl {gid} /sys/class/infiniband/rxe0/ports/1/gids/? | grep .; do sleep 0.2; done")
        return int(found.strip().rpartition("/")[2])
