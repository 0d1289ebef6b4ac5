"""Assembles a guest: Debian's kernel, and an initramfs of this machine's Debian programs."""

import lzma
import os
import platform
import re
import shutil
import stat
import struct
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNEL_PACKAGE = "linux-image-amd64"
# A kernel that has one of these built in has no file for it.
MODULES = ["virtio_pci", "virtio_net", "crc32_generic", "rdma_rxe", "rdma_ucm"]
# Each with its Debian package.
PROGRAMS = {
    "rdma": "iproute2",
    "ibv_rc_pingpong": "ibverbs-utils",
    "rping": "rdmacm-utils",
    "ib_write_bw": "perftest",
    "ib_read_bw": "perftest",
}
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
XZ_MAGIC = b"\xfd7zXZ\0"


class Missing(Exception):
    """Something that the lab needs is not there."""


def program(name: str, package: str) -> Path:
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"]))
    if found is None:
        raise Missing(f"{name} is needed. Run scripts/setup, or install the Debian package {package}")
    return Path(found)


def output(*command: str | Path, hint: str, folder: Path | None = None) -> str:
    done = subprocess.run(
        command, check=False, cwd=folder, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}
    )
    if done.returncode != 0:
        raise Missing(f"{' '.join(map(str, command))} failed:\n{done.stderr}{hint}")
    return done.stdout


def cache() -> Path:
    user = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("ROCE_SWITCH_CACHE") or user / "roce-switch").resolve() / "lab"


def kernel(package: Path | None) -> Path:
    """A folder with `kernel` and `modules`, from `package` or else from Debian's present kernel. It is made once."""
    if platform.machine() != "x86_64":
        raise Missing("the guests run this machine's own programs, so it must be x86-64")
    folder = cache() / (package.stem if package else KERNEL_PACKAGE)
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        unpacked, made = scratch / "unpacked", scratch / "made"
        hint = "Give --kernel the .deb file of a Debian kernel"
        output(program("dpkg-deb", "dpkg"), "--extract", package or download(scratch), unpacked, hint=hint)
        modules = {path.name.split(".")[0].replace("-", "_"): path for path in unpacked.rglob("*.ko*")}
        image = next(unpacked.rglob("vmlinuz*"), None)
        if image is None or "rdma_rxe" not in modules:
            raise Missing(f"the package has no kernel with Soft-RoCE. {hint}, and not of the cloud flavour")
        (made / "modules").mkdir(parents=True)
        (made / "kernel").write_bytes(uncompressed(image.read_bytes()))
        for place, (module, code) in enumerate(in_load_order(MODULES, modules, {}).items()):
            (made / "modules" / f"{place:02}-{module}.ko").write_bytes(code)
        try:
            made.rename(folder)
        except OSError:
            # Another run may have been quicker.
            if not folder.is_dir():
                raise
    return folder


def download(folder: Path) -> Path:
    hint = "Run apt-get update. On a system other than Debian, give --kernel the .deb file of a Debian kernel"
    needs = output(program("apt-cache", "apt"), "depends", KERNEL_PACKAGE, hint=hint)
    name = re.search(r"Depends: (linux-image-\S+)", needs)
    if name is None:
        raise Missing(f"apt knows no {KERNEL_PACKAGE}. {hint}")
    output("apt-get", "download", name[1], hint=hint, folder=folder)
    return next(folder.glob("*.deb"))


def uncompressed(image: bytes) -> bytes:
    """The ELF file in a bzImage, which QEMU starts directly. Unpacking it under emulation takes seconds."""
    (payload,) = struct.unpack_from("<I", image, 0x248)
    packed = image[(image[0x1F1] + 1) * 512 + payload :]
    return lzma.LZMADecompressor().decompress(packed) if packed.startswith(XZ_MAGIC) else image


def in_load_order(wanted: Iterable[str], files: dict[str, Path], ordered: dict[str, bytes]) -> dict[str, bytes]:
    for name in wanted:
        if name in files and name not in ordered:
            code = files[name].read_bytes()
            code = lzma.decompress(code) if code.startswith(XZ_MAGIC) else code
            needs = re.search(rb"\0depends=([^\0]*)", code)
            in_load_order(needs[1].decode().replace("-", "_").split(",") if needs else [], files, ordered)
            ordered[name] = code
    return ordered


def initramfs(kernel_folder: Path, scratch: Path) -> Path:
    client = scratch / "allreduce"
    hint = "Run scripts/setup, or install the Debian package libibverbs-dev"
    output(program("cc", "gcc"), "-O2", "-Wall", "-Werror", "-o", client, HERE / "allreduce.c", "-libverbs", hint=hint)
    provider = next(LIBRARIES.glob("libibverbs/librxe-*.so"), None)
    if provider is None:
        raise Missing("Soft-RoCE's library is needed. Run scripts/setup, or install ibverbs-providers")

    files = {f"/usr/bin/{name}": program(name, package) for name, package in PROGRAMS.items()}
    files |= {"/usr/bin/allreduce": client, "/bin/busybox": program("busybox", "busybox")}
    # These two are loaded by name at run time, so ldd does not see them.
    files |= {str(path): path for path in [provider, LIBRARIES / "libgcc_s.so.1"]}
    needed = subprocess.run(["ldd", *files.values()], check=False, capture_output=True, text=True).stdout
    files |= {path: Path(path) for path in re.findall(r"(/\S+) \(0x", needed)}
    files |= {f"/modules/{path.name}": path for path in (kernel_folder / "modules").iterdir()}
    files["/init"] = HERE / "init.sh"

    entries = {name: (stat.S_IFREG, path.read_bytes()) for name, path in files.items()}
    entries["/etc/libibverbs.d/rxe.driver"] = (stat.S_IFREG, b"driver rxe\n")
    entries["/bin/sh"] = (stat.S_IFLNK, b"busybox")
    folders = {str(folder) for name in entries for folder in Path(name).parents[:-1]} | {"/proc", "/sys", "/dev"}
    entries |= {folder: (stat.S_IFDIR, b"") for folder in folders}
    archive = scratch / "initramfs"
    archive.write_bytes(cpio(entries))
    return archive


def cpio(entries: dict[str, tuple[int, bytes]]) -> bytes:
    """An archive in the "new ASCII" format, from each path's kind and contents."""
    archive = bytearray()
    for inode, (path, (kind, contents)) in enumerate([*sorted(entries.items()), ("TRAILER!!!", (0, b""))], 1):
        name = path.lstrip("/").encode() + b"\0"
        fields = [inode, kind | 0o755, 0, 0, 1, 0, len(contents), 0, 0, 0, 0, len(name), 0]
        for part in [b"070701" + b"".join(b"%08x" % field for field in fields) + name, contents]:
            archive += part + bytes(-len(part) % 4)
    return bytes(archive)
