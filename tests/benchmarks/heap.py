"""What a census of the heap costs: heap.py PROGRAM [ROUNDS] [CASE]...

PROGRAM is tests/programs/heap/Large.hs, built with -threaded. Words that name no case are for the other benchmarks.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

ENTRY_BYTES = 96
MEGABYTE = 1e6
PATHS = ("none", "dominators")
# Entries of the map, IORefs, threads, and the runtime's options.
CASES: dict[str, tuple[int, int, int, list[str]]] = {
    "10M-objects": (3_333_334, 0, 0, []),
    "1GB": (10**9 // ENTRY_BYTES, 0, 0, []),
    # Collected in place, since copying it would leave a machine of 24 GB no room for our own copy.
    "5GB": (5 * 10**9 // ENTRY_BYTES, 0, 0, ["-c", "-O8g"]),
    "1GB-A64m": (10**9 // ENTRY_BYTES, 0, 0, ["-A64m"]),
    "3M-IORefs": (1_000_000, 3_000_000, 0, []),
    "100k-threads": (1_000_000, 0, 100_000, []),
}


class Run(NamedTuple):
    census: dict[str, Any]
    start: int
    end: int
    cpu_seconds: float
    peak_bytes: int


def take_census(pid: int, paths: str) -> Run:
    start = time.monotonic_ns()
    command = ["ghc-spy", "heap", "-p", str(pid), "--json", "--paths", paths]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as spy:
        assert spy.stdout
        census = json.load(spy.stdout)
        usage = os.wait4(spy.pid, 0)[2]
    assert not census["may_be_short"], census["may_be_short_reason"]
    return Run(census, start, time.monotonic_ns(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)


def time_stopped(log: Path, run: Run) -> int:
    """By the target's own clocks, with any wait for a CPU after each stop."""
    gaps = [map(int, line.split()) for line in log.read_text().splitlines()[1:-1]]
    return sum(length for when, length, was_stopped in gaps if was_stopped and run.start <= when <= run.end)


def used_bytes(run: Run) -> int:
    return sum(run.census[part] for part in ("live_bytes", "garbage_bytes", "nursery_bytes"))


def print_row(name: str, paths: str, runs: list[Run], log: Path) -> None:
    live = runs[0].census["live_bytes"]
    cells = [
        name,
        paths,
        f"{live / MEGABYTE:.0f} MB, {runs[0].census['objects'] / 1e6:.1f} M",
        f"{statistics.median(time_stopped(log, run) for run in runs) / 1e6:.1f} ms",
        f"{statistics.median(run.census['pause_nanoseconds'] for run in runs) / 1e6:.1f} ms",
        f"{statistics.median(run.end - run.start for run in runs) / 1e9:.2f} s",
        f"{statistics.median(run.cpu_seconds for run in runs):.2f} s",
        f"{statistics.median(run.peak_bytes / used_bytes(run) for run in runs):.2f}",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)


def measure(program: str, name: str, rounds: int) -> None:
    *sizes, options = CASES[name]
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        with subprocess.Popen([program, *map(str, sizes), "+RTS", *options], stdout=output) as target:
            try:
                while not log.read_text().startswith("ready"):
                    assert target.poll() is None, "the program has ended"
                    time.sleep(0.1)
                # In turn, since the heap gathers garbage as time goes by.
                runs = [[take_census(target.pid, paths) for paths in PATHS] for _ in range(rounds)]
                for index, paths in enumerate(PATHS):
                    print_row(name, paths, [pair[index] for pair in runs], log)
            finally:
                target.kill()


def main() -> None:
    program, *words = sys.argv[1:]
    rounds = int(words.pop(0)) if words and words[0].isdigit() else 5
    print("| Heap | --paths | Live | Pause, by the target | by ghc-spy | Time | CPU time | Memory / heap in use |")
    print("|---" * 8 + "|")
    for name in [word for word in words if word in CASES] or CASES:
        measure(program, name, rounds)


if __name__ == "__main__":
    main()
