"""Prints each register of a SystemRDL file as systemrdl-compiler sees it: address, mask, writable bits and reset."""

import sys

from systemrdl import RDLCompiler, RegNode

compiler = RDLCompiler()
compiler.compile_file(sys.argv[1])
for node in compiler.elaborate().descendants():
    if isinstance(node, RegNode):
        masks = [(((1 << field.width) - 1) << field.low, field) for field in node.fields()]
        reset = sum((field.get_property("reset") or 0) << field.low for _, field in masks)
        writable = sum(mask for mask, field in masks if field.is_sw_writable)
        print(node.absolute_address, sum(mask for mask, _ in masks), writable, reset)
