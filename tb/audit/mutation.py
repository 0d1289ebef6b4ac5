"""Draws faults in the emitted Verilog, and plants them so that each can be switched on at run time."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from verilog import TOP, Expression, Token, expressions, line_of, outermost, text_of, widths

SWAPS = {"&": "|", "|": "&", "^": "|", "+": "-", "-": "+", "*": "+", "<<": ">>", ">>": "<<", "==": "!=", "!=": "=="}
SWAPS |= {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}


@dataclass
class Change:
    """What replaces some of an expression's tokens."""

    tokens: list[Token]
    text: str
    description: str


@dataclass
class Fault:
    expression: Expression
    change: Change

    def text(self) -> str:
        """The whole expression with the fault in it."""
        whole, part = self.expression.tokens, self.change.tokens
        source = whole[0].string
        return source[whole[0].start() : part[0].start()] + self.change.text + source[part[-1].end() : whole[-1].end()]

    def name(self) -> str:
        """Without the line, so that it outlasts other changes to the module."""
        return f"{self.expression.module}, {self.expression.target}: {self.change.description}"

    def __str__(self) -> str:
        place = f"{self.expression.module}.v:{line_of(self.change.tokens[0])}"
        return f"{place}, {self.expression.target}: {self.change.description}"


def inverted_conditions(expression: Expression, _known: dict[str, int], _dice: random.Random) -> Iterator[Change]:
    tokens = expression.tokens
    conditions = [tokens] if expression.target == "if" else []
    for question in (place for place, token in enumerate(tokens) if token[0] == "?"):
        # A condition is one operand. It starts where the nearest bracket, comma or colon at its own depth ends.
        starts = (at for at in range(question - 1, 0, -1) if tokens[at - 1][0] in "({[,:")
        first = next((at for at in starts if question in outermost(tokens[: question + 1], at)), 0)
        conditions.append(tokens[first:question])
    for condition in conditions:
        yield Change(condition, f"(~({text_of(condition)}))", f"{' '.join(text_of(condition).split())[:60]} inverted")
    for token, operand in pairwise(tokens):
        if token[0] == "~":
            yield Change([token], "", f"no ~ before {operand[0]}")


def swapped_operators(expression: Expression, _known: dict[str, int], _dice: random.Random) -> Iterator[Change]:
    for token, operand in pairwise(expression.tokens):
        if token[0] in SWAPS:
            yield Change([token], SWAPS[token[0]], f"{SWAPS[token[0]]} for {token[0]} before {operand[0]}")


def changed_constants(expression: Expression, known: dict[str, int], dice: random.Random) -> Iterator[Change]:
    for token, after in zip(expression.tokens, [*(token[0] for token in expression.tokens[1:]), ""], strict=True):
        size, is_literal, _ = token[0].partition("'")
        if is_literal or (token[0].isupper() and token[0] in known and after != "["):
            width = int(size) if is_literal else known[token[0]]
            bit = dice.randrange(width)
            yield Change([token], f"({token[0]} ^ {width}'h{1 << bit:x})", f"bit {bit} of {token[0]} flipped")


def stuck_bits(expression: Expression, _known: dict[str, int], dice: random.Random) -> Iterator[Change]:
    if expression.width and expression.target != "if":
        bit = dice.randrange(expression.width)
        for level, gate in enumerate(["& ~", "| "]):
            text = f"({text_of(expression.tokens)}) {gate}{expression.width}'h{1 << bit:x}"
            yield Change(expression.tokens, text, f"bit {bit} stuck at {level}")


KINDS: dict[str, Callable[[Expression, dict[str, int], random.Random], Iterator[Change]]] = {
    "condition": inverted_conditions,
    "operator": swapped_operators,
    "constant": changed_constants,
    "stuck bit": stuck_bits,
}


def draw(modules: dict[str, str], seed: int, count: int) -> list[Fault]:
    """The kinds take turns, and every expression that has room for one is as likely to get it.

    Each expression throws its own dice, by its name, so that a change to one module leaves the other faults in place.
    """
    named, seen = dict[str, Expression](), Counter[str]()
    for expression in (expression for module in modules for expression in expressions(modules, module)):
        seen[name := f"{expression.module} {expression.target}"] += 1
        named[f"{name} {seen[name]}"] = expression
    known = {module: widths(text) for module, text in modules.items()}

    def of_kind(kind: str) -> Iterator[Fault]:
        for name in sorted(named, key=lambda name: random.Random(f"{seed} {kind} {name}").random()):
            expression, dice = named[name], random.Random(f"{seed} {name}")
            if changes := list(KINDS[kind](expression, known[expression.module], dice)):
                yield Fault(expression, dice.choice(changes))

    chosen: dict[int, Fault] = {}
    for fault in (fault for turn in zip(*map(of_kind, KINDS), strict=False) for fault in turn):
        chosen.setdefault(id(fault.expression), fault)
        if len(chosen) == count:
            break
    return list(chosen.values())


def replace(modules: dict[str, str], replacements: list[tuple[Expression, str]]) -> dict[str, str]:
    edited = dict(modules)
    for expression, text in sorted(replacements, key=lambda pair: -pair[0].tokens[0].start()):
        whole = edited[expression.module]
        edited[expression.module] = whole[: expression.tokens[0].start()] + text + whole[expression.tokens[-1].end() :]
    return edited


def switchable(modules: dict[str, str], faults: list[Fault]) -> dict[str, str]:
    """Fault N is in force, in every instance of its module, while bit N of a new input `faults` is set."""

    def choice(number: int, fault: Fault) -> str:
        return f"{TOP}.faults_reg[{number}] ? ({fault.text()}) : ({text_of(fault.expression.tokens)})"

    edited = replace(modules, [(fault.expression, choice(number, fault)) for number, fault in enumerate(faults)])
    # Logic that depends on an input directly would be worked out twice in each cycle.
    bits = f"[{len(faults) - 1}:0]"
    register = f"reg {bits} faults_reg = 0; always @(posedge clk) faults_reg <= faults;"
    edited[TOP] = edited[TOP].replace("\n);", f", input wire {bits} faults\n); {register}", 1)
    return edited
