#!/usr/bin/env bash
# Debian's ABC as SymbiYosys calls it, without the option of pdr that only YosysHQ's fork has.
exec berkeley-abc "${@/pdr -v -l/pdr -v}"
