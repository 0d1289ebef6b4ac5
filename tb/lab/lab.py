#!/usr/bin/env python3
"""Boots Linux guests with Soft-RoCE around served switches, and runs RDMA programs through them."""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

sys.dont_write_bytecode = True

import cases
import image
from machines import BUILD_TIMEOUT_SECONDS, Failed, Guest, Switch, join

GUESTS = 3


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="WORD", help="run only the cases whose names hold one of these")
    parser.add_argument("--short", action="store_true", help="send less, and leave out half of the all-reduces")
    network = parser.add_mutually_exclusive_group()
    network.add_argument("--tree", action="store_true", help="run the collectives on two leaves and a root")
    network.add_argument("--int", action="store_true", help="run the cases through an INT source, transit hop and sink")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    parser.add_argument("--engine", choices=["model", "verilator", "both"], default="verilator")
    parser.add_argument("--out", type=Path, default=Path("out/lab"), metavar="DIR", help="for the logs and captures")
    parser.add_argument("--command", type=Path, metavar="FILE", help="the roce-switch to use; by default it is built")
    parser.add_argument("--kernel", type=Path, metavar="DEB", help="a Debian kernel package; by default apt gets one")
    return parser.parse_args()


def build_command() -> Path:
    build = [str(image.program("cargo", "cargo")), "build", "--locked", "--message-format=json-render-diagnostics"]
    done = subprocess.run([*build, "--workspace"], check=False, cwd=image.HERE, stdout=subprocess.PIPE, text=True)
    artifacts = [json.loads(line).get("executable") for line in done.stdout.splitlines()]
    built = [Path(path) for path in artifacts if path and Path(path).name == "roce-switch"]
    if done.returncode != 0 or not built:
        raise image.Missing("cargo could not build roce-switch")
    return built[0]


def start(options: argparse.Namespace, stack: ExitStack) -> cases.Lab:
    command = options.command or build_command()
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roce-lab-")))
    lab = cases.Lab([], [])

    def serve(design: Path, engine: str, ports: int, name: str = "") -> None:
        lab.switches.append(Switch(command, design, engine, ports, scratch / name, options.out / name))
        stack.callback(lab.switches[-1].stop)

    if options.tree:
        for name in cases.TREE_SWITCHES:
            serve(cases.EXAMPLES / "aggregation-tree.toml", options.engine if name == "left" else "model", 3, name)
        cables = [(leaf.sockets[2], port) for leaf, port in zip(lab.leaves, lab.switch.sockets, strict=False)]
        guests = cases.LEAF_WORKERS
    elif options.int:
        serve(image.HERE / "int.toml", options.engine, cases.INT_PORTS)
        cables, guests = [(lab.switch.sockets[one], lab.switch.sockets[other]) for one, other in cases.INT_CABLES], 2
    else:
        serve(image.HERE / "lab.toml", options.engine, GUESTS)
        cables, guests = [], GUESTS
    kernel = image.kernel(options.kernel)
    initramfs = image.initramfs(kernel, scratch)
    for switch in lab.switches:
        switch.until("Serving", BUILD_TIMEOUT_SECONDS)
    for cable in cables:
        join(*cable)
    for leaf in lab.leaves:
        for port in range(guests):
            lab.guests.append(Guest(len(lab.guests) + 1, kernel / "kernel", initramfs, leaf, port))
            stack.callback(lab.guests[-1].stop)
    for guest in lab.guests:
        guest.finish()
    cases.set_up(lab, is_routed=not (options.int or options.tree))
    return lab


def run(options: argparse.Namespace, chosen: dict[str, Callable[[cases.Lab], str]]) -> None:
    def report(name: str, result: str) -> None:
        print(f"{time.monotonic() - began:5.0f} s  {name:<28}  {result}", flush=True)

    began = time.monotonic()
    with ExitStack() as stack:
        lab = start(options, stack)
        report("start", f"Linux {lab.guests[0].run('uname -r').strip()}, --engine {options.engine}")
        for name, case in chosen.items():
            try:
                report(name, f"ok: {case(lab)}")
            except Failed as failure:
                report(name, "FAILED")
                state = ("" if options.int else lab.aggregation("status")) + lab.leaves[0].ctl("counters")
                raise Failed(f"{failure}\n{state}") from None
        for switch in lab.switches:
            cases.check_nothing_dropped(switch)
            if (status := switch.stop()) != 0:
                raise Failed(f"a switch ended with status {status}")
    print(f"Every case passed: {len(chosen)}. The logs and captures are in {options.out}")


def main() -> int:
    options = arguments()
    known = (cases.int_cases if options.int else cases.tree_cases if options.tree else cases.every_case)(options.short)
    chosen = {name: case for name, case in known.items() if not options.only or any(w in name for w in options.only)}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if unknown := [word for word in options.only if not any(word in name for name in known)]:
            raise image.Missing(f"no case has {unknown[0]!r} in its name; see --list")
        if options.list:
            print("\n".join(chosen))
        else:
            run(options, chosen)
    except Failed as failure:
        print(f"error: {failure}\nThe logs and captures are in {options.out}", file=sys.stderr)
        return 1
    except (image.Missing, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
