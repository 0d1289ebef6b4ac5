"""Finds the expressions in the Verilog that our emitter prints. It is no parser for Verilog at large."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

TOP = "roce_switch"
TOKEN = re.compile(r"//.*|`ifndef(?s:.*?)`endif|`.*|\(\* .* \*\)|\d+'[bdh]\w+|\w+|<<|>>|[<>=!]=|&&|\S")
DECLARATION = re.compile(r"^ *(?:input|output)? *(?:wire|reg|localparam) +(?:\[(.*?):0\])? *(\w+)", re.MULTILINE)
OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")

Token = re.Match[str]


@dataclass
class Expression:
    """What is assigned, tested by `if` or `case`, or given to an instance's input."""

    module: str
    # The signal or input that gets the value, or `if` or `case`.
    target: str
    # That of the target, unless a parameter sets it.
    width: int | None
    tokens: list[Token]
    # The condition of an `if` that stands right before an assignment.
    guard: list[Token]


def text_of(tokens: list[Token]) -> str:
    return tokens[0].string[tokens[0].start() : tokens[-1].end()]


def line_of(token: Token) -> int:
    return token.string.count("\n", 0, token.start()) + 1


def widths(text: str) -> dict[str, int]:
    return {name: int(top or 0) + 1 for top, name in DECLARATION.findall(text) if top.isdigit() or not top}


def outermost(tokens: list[Token], first: int = 0) -> Iterator[int]:
    """The places from `first` on that no bracket encloses, up to and with a bracket that closes an earlier one."""
    depth = 0
    for place in range(first, len(tokens)):
        if depth == 0:
            yield place
        depth += (tokens[place][0] in OPENING) - (tokens[place][0] in CLOSING)
        if depth < 0:
            return


def until(tokens: list[Token], first: int, word: str) -> int:
    return next(place for place in outermost(tokens, first) if tokens[place][0] == word)


def expressions(modules: dict[str, str], module: str) -> Iterator[Expression]:
    """All but initial values, clocks, what is there only for simulation, and the bits that are gathered for lint tools."""
    text = modules[module]
    tokens = [token for token in TOKEN.finditer(text) if not token[0].startswith(("//", "`", "(* "))]
    own, child, place = widths(text), "", until(tokens, 0, ";")
    guard: list[Token] = []
    while (place := place + 1) < len(tokens):
        word = tokens[place][0]
        if word in ("wire", "reg", "localparam", "initial"):
            place = until(tokens, place, "end" if word == "initial" else ";")
        elif word in modules:
            child = modules[word]
        elif word in ("if", "case"):
            first, place = place + 2, until(tokens, place + 2, ")")
            guard = tokens[first:place] if word == "if" and tokens[place + 1][0] != "begin" else []
            yield Expression(module, word, 1 if word == "if" else None, tokens[first:place], [])
        elif word in ("=", "<="):
            target, first, place = tokens[place - 1][0], place + 1, until(tokens, place, ";")
            if target != "unused":
                yield Expression(module, target, own.get(target), tokens[first:place], guard)
            guard = []
        elif word == ".":
            port, first, place = tokens[place + 1][0], place + 3, until(tokens, place + 3, ")")
            if port != "clk" and re.search(rf"^ *input .* {port},?$", child, re.MULTILINE):
                yield Expression(module, port, widths(child).get(port), tokens[first:place], [])


def arms(tokens: list[Token], path: list[str]) -> Iterator[tuple[Token, list[str]]]:
    """Each value that a `?:` can choose, by its first token, with the conditions that lead to it."""
    places = list(outermost(tokens))
    question = next((place for place in places if tokens[place][0] == "?"), None)
    if question is None:
        for place in places:
            if tokens[place][0] in OPENING:
                inside = list(outermost(tokens, place + 1))
                ends = [place, *(at for at in inside if tokens[at][0] == ","), inside[-1]]
                for start, end in pairwise(ends):
                    yield from arms(tokens[start + 1 : end], path)
        return
    condition, colon = text_of(tokens[:question]), until(tokens, question, ":")
    yield from arms(tokens[:question], path)
    for value, test in [(tokens[question + 1 : colon], f"({condition})"), (tokens[colon + 1 :], f"!({condition})")]:
        if not any(value[place][0] == "?" for place in outermost(value)):
            yield value[0], [*path, test]
        yield from arms(value, [*path, test])
