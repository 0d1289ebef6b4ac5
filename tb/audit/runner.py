"""What scripts/coverage and scripts/faults share: their arguments, and the program in tb/examples/audit.rs."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
EVERY_FEATURE = str(HERE / "every-feature.toml")


class Problem(Exception):
    """What keeps the measurement from being made."""


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parser(description: str | None, name: str, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("design", nargs="?", default=EVERY_FEATURE, help="a design file or a preset")
    parser.add_argument("--runs", type=positive, default=runs, help=f"runs of lockstep, from seed 1; {runs} by default")
    parser.add_argument("--out", type=Path, default=ROOT / "out" / name, help="the folder for the Verilog and details")
    return parser


def cycles_of(seed: int) -> int:
    """Short runs catch most faults cheaply and bring many resets. Only a long one sees a checkpoint restored."""
    return 250_000 if seed % 4 == 0 else 25_000


def build() -> str:
    command = ["cargo", "build", "--quiet", "--locked", "--workspace", "--example", "audit"]
    done = subprocess.run(
        [*command, "--message-format=json-render-diagnostics"], check=False, cwd=ROOT, stdout=subprocess.PIPE, text=True
    )
    built = [path for line in done.stdout.splitlines() if (path := json.loads(line).get("executable"))]
    if done.returncode != 0 or not built:
        raise Problem("cargo could not build tb/examples/audit.rs")
    return str(built[0])


class Runner:
    """Gives a design's Verilog by module, and runs lockstep on an edited copy."""

    def __init__(self, design: str, out: Path) -> None:
        self.program, self.design, self.folder = build(), design, out / "rtl"
        self.folder.mkdir(parents=True, exist_ok=True)
        for stale in [*self.folder.glob("roce_switch*.v"), *self.folder.glob("*.dat")]:
            stale.unlink()
        if subprocess.call([self.program, "write", design, self.folder]):
            raise Problem("the Verilog could not be generated")
        self.modules = {path.stem: path.read_text() for path in sorted(self.folder.glob("roce_switch*.v"))}

    def start(self, edited: dict[str, str], job: str, *rest: str) -> None:
        for module, text in edited.items():
            (self.folder / f"{module}.v").write_text(text)
        command = [self.program, job, self.design, str(self.folder), *rest]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def run(self, seed: int, faults: Iterable[int] = ()) -> str | None:
        """What went wrong, if anything did."""
        assert self.child.stdin and self.child.stdout
        print(seed, cycles_of(seed), *faults, file=self.child.stdin, flush=True)
        if not (answer := self.child.stdout.readline().strip()):
            raise Problem(f"the run with seed {seed} gave no answer")
        return None if answer == "holds" else answer


def exit_with(main: Callable[[], bool]) -> None:
    """The status is 1 if the figure is missed, and 2 if there is none."""
    try:
        sys.exit(0 if main() else 1)
    except (Problem, OSError) as problem:
        print(f"error: {problem}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
