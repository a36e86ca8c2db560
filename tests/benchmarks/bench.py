"""What it costs to read recordings, to find names, and to look at many threads."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from harness import (AGDA_ROOT, QUIET, ROUNDS, SCENARIOS, WORKLOADS, Command, heading, own_seconds, percent_of_a_core,
                     perf, report, row, run_parts, running, seconds_of, spread, spy)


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


run_parts([reading, page, names, threads])
