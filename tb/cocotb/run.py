"""Runs the cocotb tests on the core in the folder above, under Icarus Verilog.

Needs iverilog, and: pip install cocotb cocotbext-axi scapy
"""

import json
import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

BENCH = Path(__file__).resolve().parent
CORE = BENCH.parent


def main() -> int:
    top = json.loads((CORE / "design.json").read_text())["top"]
    sources = [CORE / name for name in (CORE / "files.f").read_text().splitlines()]
    runner = get_runner("icarus")
    runner.build(sources=sources, hdl_toplevel=top, build_dir=BENCH / "build", timescale=("1ns", "1ps"), always=True)
    tests, failures = get_results(runner.test(test_module="test_switch", hdl_toplevel=top))
    return 0 if tests and not failures else 1


if __name__ == "__main__":
    sys.exit(main())
