"""The measurements behind scripts/bench, which sets up the programs and the environment."""

import ctypes
import json
import os
import shutil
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
    return ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", str(rate), *more, "--"]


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


def compare(runs: dict[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each run's slowdown in percent, against plain runs just before and after it."""
    plain = runs.pop("plain")
    slowdowns: dict[str, list[float]] = {name: [] for name in runs}
    before = plain()
    for _ in range(rounds):
        for name, run in runs.items():
            seconds, after = run(), plain()
            slowdowns[name].append(100 * (2 * seconds / (before + after) - 1))
            before = after
    return slowdowns


def slowdown() -> None:
    profilers = {"ghc-spy, 99 Hz": spy(99), "ghc-spy, 5 kHz": spy(4999), "flat perf, 5 kHz": perf(4999),
                 "perf with DWARF, 5 kHz": perf(4999, "--call-graph", "dwarf")}
    heading("Slowdown, %", *profilers, "-prof")
    for name, command in WORKLOADS.items():
        own_seconds(spy(99), command)  # which also caches its names
        runs = {title: lambda profiler=profiler: own_seconds(profiler, command)
                for title, profiler in {"plain": [], **profilers}.items()}
        if command[0] == SCENARIOS:
            runs["-prof"] = lambda: own_seconds([], [os.environ["PROFILED"], *command[1:], "+RTS", "-p"])
        row(name, *map(spread, compare(runs, ROUNDS).values()))


def microseconds_in_bpf(pid: int) -> float:
    """From the kernel's own accounting, which is on only while we hold its descriptor."""
    for entry in Path(f"/proc/{pid}/fdinfo").iterdir():
        fields = dict(line.split(":\t", 1) for line in entry.read_text().splitlines() if ":\t" in line)
        if fields.get("prog_type") == "7":  # a perf-event program
            return int(fields["run_time_ns"]) / 1000
    raise LookupError("ghc-spy has no BPF program")


@contextmanager
def bpf_accounting() -> Iterator[None]:
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(0)
    try:
        yield
    finally:
        os.close(descriptor)


def watch_collector(command: Command) -> list[float]:
    forget_agda_results()
    with bpf_accounting(), running(command) as target:
        time.sleep(0.3)
        launched = time.time_ns()
        with running(["ghc-spy", "record", "-F", "999", "-p", str(target.pid)]) as recorder:
            time.sleep(3)
            share = percent_of_a_core(recorder.pid, 4)
            peak, in_bpf = peak_megabytes(recorder.pid), microseconds_in_bpf(recorder.pid)
    events = subprocess.check_output(["ghc-spy", "events", "ghc-spy.eventlog", "--match", "wall clock|ghc-spy sample"], text=True)
    clock, first = [line.split() for line in events.splitlines()[:2]]
    first_sample = (int(clock[-4]) * 10**9 + int(clock[-2]) + int(first[2]) - launched) / 1e6
    figures = report()
    return [in_bpf / figures["samples"], share, peak, first_sample, figures["lost"]]


def collector() -> None:
    heading("At 999 Hz", "µs in BPF per sample", "collector, % of a core", "peak MB", "ms to first sample", "lost")
    for name, command in LONG_WORKLOADS.items():
        watch_collector(command)
        row(name, *map(spread, map(list, zip(*(watch_collector(command) for _ in range(ROUNDS))))))


def machine() -> None:
    if os.getpid() != 1:  # so that -a sees only what we start
        subprocess.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                        sys.executable, "-u", __file__, str(ROUNDS), "machine"], check=True)
        return
    heading("-a at 19 Hz", "collector, % of a core", "peak MB")
    for _ in range(os.cpu_count()):
        subprocess.Popen([SCENARIOS, "collect", "1000"])
    with running(["ghc-spy", "record", "-a", "-F", "19"]) as recorder:
        time.sleep(10)
        shares = [percent_of_a_core(recorder.pid, 4) for _ in range(ROUNDS)]
        row("all cores busy", spread(shares, 2), f"{peak_megabytes(recorder.pid):.0f}")


def seconds_and_megabytes(command: Command) -> tuple[float, float]:
    start = time.monotonic()
    _, _, usage = os.wait4(subprocess.Popen(command, **QUIET).pid, 0)
    return time.monotonic() - start, usage.ru_maxrss / 1024


def reading() -> None:
    heading("pandoc", "samples", "file, MB", "report, ms", "report, MB")
    command = ["pandoc"] + ["input.md"] * 2 + ["-o", "/dev/null"]
    for name, profiler, file, reader in [
            ("ghc-spy, 999 Hz", spy(999), "ghc-spy.eventlog", ["ghc-spy", "report"]),
            ("ghc-spy, 9,990 Hz", spy(9990), "ghc-spy.eventlog", ["ghc-spy", "report"]),
            ("flat perf, 999 Hz", perf(999), "perf.data", ["perf", "report", "--stdio"]),
            ("perf with DWARF, 999 Hz", perf(999, "--call-graph", "dwarf"), "perf.data", ["perf", "report", "--stdio", "--no-inline"])]:
        own_seconds(profiler, command)
        seconds, megabytes = zip(*(seconds_and_megabytes(reader) for _ in range(3)))
        samples = report()["samples"] if reader[0] == "ghc-spy" else ""
        row(name, samples, f"{os.path.getsize(file) / 1e6:.1f}", spread([1000 * s for s in seconds], 0), f"{max(megabytes):.0f}")


def page() -> None:
    heading("The page", "samples", "file, MB", "ms to redraw a new range")
    for name in ["pandoc", "Agda"]:
        own_seconds(spy(19999, "-o", "profile.html"), WORKLOADS[name] + ["input.md"] * (name == "pandoc"))
        browser = Path(__file__).parents[1] / "end_to_end/lib/browser.py"
        redraw = subprocess.check_output([sys.executable, browser, "large", "profile.html"], text=True)
        row(name, report("profile.eventlog")["samples"], f"{os.path.getsize('profile.html') / 1e6:.1f}", redraw.strip())


def names() -> None:
    heading("Naming Agda from its archives", "seconds")
    command = ["ghc-spy", "inspect", str(AGDA_ROOT / "usr/bin/agda"), "--symbols", str(AGDA_ROOT / "usr/lib/ghc"),
               "--symbols", str(AGDA_ROOT / "usr/lib/haskell-packages")]
    times = []
    for _ in range(ROUNDS):
        shutil.rmtree("cache", ignore_errors=True)
        times.append((seconds_of(command), seconds_of(command)))
    for name, values in zip(["the first time", "after that"], zip(*times)):
        row(name, spread(list(values), 2))


def threads() -> None:
    heading("Waiting threads", "dump, ms", "of which paused", "-e wall, % of a core")
    for count in [10_000, 100_000]:
        with running([SCENARIOS, "crowd", str(count)]) as target:
            time.sleep(2)
            dump = ["ghc-spy", "dump", "-p", str(target.pid)]
            pauses = [json.loads(subprocess.check_output(dump + ["--json"]))["pause"] / 1e6 for _ in range(3)]
            times = [1000 * seconds_of(dump) for _ in range(ROUNDS)]
            with running(["ghc-spy", "record", "-e", "wall", "-p", str(target.pid)]) as recorder:
                time.sleep(1)
                row(f"{count:,}", spread(times, 0), spread(pauses, 0), f"{percent_of_a_core(recorder.pid, 8):.1f}")


def allocation() -> None:
    heading("Slowdown, %", "-e alloc, 99 Hz", "-e alloc, 999 Hz", "ptrace, 99 Hz")
    command = [SCENARIOS, "fixed-allocation"]
    runs = {name: lambda profiler=profiler: own_seconds(profiler, command) for name, profiler in {
        "plain": [], "99": spy(99, "-e", "alloc"), "999": spy(999, "-e", "alloc"),
        "ptrace": spy(99, "--sampler", "ptrace")}.items()}
    row("known split", *map(spread, compare(runs, 3 * ROUNDS).values()))


signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
arguments = sys.argv[1:]
ROUNDS = int(arguments.pop(0)) if arguments and arguments[0].isdigit() else 9
for part in [slowdown, collector, machine, reading, page, names, threads, allocation]:
    if not arguments or part.__name__ in arguments:
        part()
