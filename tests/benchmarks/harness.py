"""What the benchmarks share. scripts/bench sets up the programs and the environment."""

import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

Command = list[str]
SCENARIOS = os.environ["SCENARIOS"]
AGDA_ROOT = Path(os.environ["AGDA_ROOT"])
WORKLOADS: dict[str, Command] = {
    "pandoc": ["pandoc", "input.md", "-o", "/dev/null"],
    "Agda": os.environ["AGDA"].split(),
    "deep stacks": [SCENARIOS, "fixed-depth", "1000"],
}
LONG_WORKLOADS: dict[str, Command] = {
    "pandoc": ["pandoc"] + ["input.md"] * 8 + ["-o", "/dev/null"],
    "Agda": [word.replace("Data/Nat/Base", "Data/Nat/Properties") for word in WORKLOADS["Agda"]],
    "deep stacks": [SCENARIOS, "deep", "60", "1000"],
}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ARGUMENTS: list[str] = sys.argv[1:]
ROUNDS: int = int(ARGUMENTS.pop(0)) if ARGUMENTS and ARGUMENTS[0].isdigit() else 9


def spread(values: list[float], digits: int = 1) -> str:
    """The median, and half the distance between the quartiles."""
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive") if values[1:] else values * 3
    return f"{middle:.{digits}f} ± {(high - low) / 2:.{digits}f}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def forget_agda_results() -> None:
    for interface in (AGDA_ROOT / "var/tmp/agda").rglob("*.agdai"):
        interface.unlink()


def seconds_of(command: Command) -> float:
    start = time.monotonic()
    subprocess.run(command, check=True, **QUIET)
    return time.monotonic() - start


def own_seconds(profiler: Command, command: Command) -> float:
    """How long the command itself takes, without the profiler's start and end."""
    forget_agda_results()
    timed = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" >/dev/null 2>&1; } 2>seconds', "-"]
    subprocess.run(profiler + timed + command, check=True, **QUIET)
    return float(Path("seconds").read_text())


def spy(rate: int, *more: str) -> Command:
    return ["ghc-spy", "record", "-F", str(rate), *more, "--"]


def perf(rate: int, *more: str) -> Command:
    return ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", str(rate), *more, "--"]


def report(*arguments: str) -> dict:
    return json.loads(subprocess.check_output(["ghc-spy", "report", "--json", *arguments], stderr=subprocess.DEVNULL))


@contextmanager
def running(command: Command) -> Iterator[subprocess.Popen]:
    process = subprocess.Popen(command, **QUIET)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def cpu_seconds(pid: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def percent_of_a_core(pid: int, seconds: float) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return 100 * (cpu_seconds(pid) - before) / seconds


def run_parts(parts: list[Callable[[], None]]) -> None:
    """Runs those that the command line names, or all."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    for part in parts:
        if not ARGUMENTS or part.__name__ in ARGUMENTS:
            part()
