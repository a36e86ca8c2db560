"""What sampling costs the target, and what it costs ghc-spy.

On a shared machine the time of a whole run varies by more than any profiler adds to it. So the target
times its own interruptions (Interruptions.hs). Other work can only lengthen those, so of many short runs,
which alternate between the profilers, the least is taken.
"""

import ctypes
import os
import pathlib
import platform
import re
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

from harness import (LONG_WORKLOADS, QUIET, ROUNDS, SCENARIOS, Command, forget_agda_results, heading, peak_megabytes,
                     percent_of_a_core, perf, report, row, run_parts, running, spread, spy)

INTERRUPTIONS: str = os.environ["INTERRUPTIONS"]


class Interruptions(NamedTuple):
    count: int
    median_microseconds: float
    percent_of_time: float


def interruptions(profiler: Command, seconds: float, depth: int, objects: int) -> Interruptions:
    command = [INTERRUPTIONS, str(seconds), str(depth), str(objects), "+RTS", "-A4m"]
    count, median, total = map(int, subprocess.check_output(profiler + command, stderr=subprocess.DEVNULL).split())
    return Interruptions(count, median / 1e3, total / seconds / 1e7)


def sample() -> None:
    heading("A sample at 4,999 Hz, frames", "flat perf, µs", "ghc-spy, µs", "ratio", "stacks cut, %")
    for depth in [100, 5_000, 100_000]:
        flat, ours, cut = [], [], []
        for _ in range(3 * ROUNDS):
            flat.append(interruptions(perf(4999), 0.3, depth, 0).median_microseconds)
            ours.append(interruptions(spy(4999), 0.3, depth, 0).median_microseconds)
            figures = report()
            cut.append(100 * figures["truncated"] / figures["samples"])
        row(f"{depth:,}", f"{min(flat):.2f}", f"{min(ours):.2f}", f"{min(ours) / min(flat):.2f}", spread(cut))


def time_bpf_programs() -> int:
    """The kernel times every BPF program for as long as the descriptor that this returns is open."""
    enable_stats = 32
    call = {"x86_64": 321, "aarch64": 280}[platform.machine()]
    return int(ctypes.CDLL(None).syscall(call, enable_stats, ctypes.create_string_buffer(8), 8))


def microseconds_in_bpf(profiler: Command, command: Command) -> float:
    """For each sample. The counters go with the profiler, so they are read until it ends."""
    nanoseconds = 0
    with subprocess.Popen(profiler + command, **QUIET) as process:
        while process.poll() is None:
            try:
                texts = [path.read_text() for path in pathlib.Path(f"/proc/{process.pid}/fdinfo").iterdir()]
            except OSError:
                continue
            nanoseconds = max([nanoseconds, *(int(found) for found in re.findall(r"run_time_ns:\s*(\d+)", "".join(texts)))])
            time.sleep(0.02)
    return nanoseconds / 1e3 / int(report()["samples"])


def callers() -> None:
    """Other programs cannot time their interruptions. So theirs is flat perf's, plus the time in our BPF program."""
    flat = min(interruptions(perf(4999), 0.3, 100, 0).median_microseconds for _ in range(3 * ROUNDS))
    timing = time_bpf_programs()
    heading(f"At 99 Hz, beside an interrupt of {flat:.1f} µs", "BPF with --no-inferred, µs", "BPF, µs", "time lost, %")
    for title, command in [("direct style", [INTERRUPTIONS, "3", "100", "40", "+RTS", "-A4m"]),
                           ("pandoc", ["pandoc", "input.md", "input.md", "-o", "/dev/null", "-t", "html"])]:
        plain, whole = (min(microseconds_in_bpf(spy(99, *options), command) for _ in range(3))
                        for options in [["--no-inferred"], []])
        row(title, f"{plain:.1f}", f"{whole:.1f}", f"{(flat + whole) * 99 / 1e4:.2f}")
    os.close(timing)


def collections() -> None:
    timing = time_bpf_programs()
    heading("A sample in the collector, at 999 Hz", "BPF, µs")
    for mode in ["mix", "young", "array", "stacks"]:
        row(mode, f"{min(microseconds_in_bpf(spy(999), [os.environ['COLLECT'], mode, '2']) for _ in range(3)):.1f}")
    os.close(timing)


def lower_quartile(values: list[float]) -> float:
    return sorted(values)[len(values) // 4]


def slowdown() -> None:
    """Gives lower quartiles. The odd and the even rounds are also judged apart, to show how far to trust those."""
    profilers: dict[str, Command] = {
        "none": [],
        "flat perf": perf(99),
        "`-e cpu`": spy(99),
        "`-e wall`": spy(99, "-e", "wall"),
        "`-e alloc`": spy(99, "-e", "alloc"),
        "`-e gc`": spy(99, "-e", "gc"),
        "`-e cpu,alloc,gc`": spy(99, "-e", "cpu,alloc,gc"),
        "`--sampler ptrace`": spy(99, "--sampler", "ptrace"),
    }
    lost: dict[str, list[float]] = {name: [] for name in profilers}
    for _ in range(4 * ROUNDS):
        for name, profiler in profilers.items():
            lost[name].append(interruptions(profiler, 0.4, 100, 40).percent_of_time)
    heading("Profiler, at 99 Hz", "time lost beyond a plain run, %", "in odd rounds", "in even rounds")
    plain = lost.pop("none")
    for name, percents in lost.items():
        row(name, *(f"{lower_quartile(percents[rounds]) - lower_quartile(plain[rounds]):.2f}"
                    for rounds in [slice(None), slice(0, None, 2), slice(1, None, 2)]))


def attach(pid: int) -> tuple[float, float]:
    """The CPU seconds and the peak megabytes of a brief recording, with any processes that it starts."""
    recorder = subprocess.Popen(["ghc-spy", "record", "-d", "0.3", "-p", str(pid)], **QUIET)
    _, _, usage = os.wait4(recorder.pid, 0)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def watch_collector(command: Command) -> list[float]:
    forget_agda_results()
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    with running(command) as target:
        time.sleep(0.3)
        first, again = attach(target.pid), attach(target.pid)
        with running(["ghc-spy", "record", "-F", "999", "-p", str(target.pid)]) as recorder:
            time.sleep(3)
            share, peak = percent_of_a_core(recorder.pid, 4), peak_megabytes(recorder.pid)
    return [*first, again[0], share, peak, report()["lost"]]


def collector() -> None:
    heading("ghc-spy itself", "first attach, CPU s", "its peak, MB", "attach with names cached, CPU s",
            "at 999 Hz, % of a core", "its peak, MB", "samples lost")
    for name, command in LONG_WORKLOADS.items():
        runs = [watch_collector(command) for _ in range(max(ROUNDS // 3, 1))]
        row(name, *(spread(list(values), digits) for values, digits in zip(zip(*runs), [2, 0, 2, 1, 0, 0])))


def steady_cost(title: str, arguments: Command) -> None:
    with running(["ghc-spy", "record", *arguments]) as recorder:
        time.sleep(6)
        shares = [percent_of_a_core(recorder.pid, 2) for _ in range(5)]
        peak = peak_megabytes(recorder.pid)
    figures = report()
    row(title, spread(shares, 2), f"{peak:.0f}", figures["samples"], figures["lost"])


def scale() -> None:
    if os.getpid() != 1:  # so that -a sees only what we start
        subprocess.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc",
                        sys.executable, "-u", __file__, "scale"], check=True)
        return
    heading("At scale", "% of a core", "peak MB", "samples", "lost")
    with running([SCENARIOS, "stress", "600", "64", "+RTS", "-N64", "-qg"]) as target:
        steady_cost("64 busy OS threads, at 99 Hz", ["-p", str(target.pid)])
    for _ in range(os.cpu_count() or 1):
        subprocess.Popen([SCENARIOS, "collect", "1000"])
    steady_cost("`-a` at 19 Hz, every core busy", ["-a", "-F", "19"])
    for _ in range(1000):
        subprocess.Popen([SCENARIOS, "crowd", "1"], **QUIET)
    steady_cost("the same, with 1,000 idle Haskell processes", ["-a", "-F", "19"])


run_parts([sample, callers, collections, slowdown, collector, scale])
