"""Reads a dump with wellen. Prints as JSON each signal's name, and its changes if the name has one of some words."""

import json
import sys

import pywellen

path, *words = sys.argv[1:]
signals = {}
for variable in pywellen.Waveform(path).all_vars():
    changes = variable.tv if any(word in variable.full_name for word in words) else []
    signals[variable.full_name] = [(time, str(value)) for time, value in changes]
json.dump(signals, sys.stdout)
