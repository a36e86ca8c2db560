"""torment.py ROUNDS dump|ptrace PROGRAM...: runs ghc-spy again and again on a program that forks,
execs and exits at random, and sends ghc-spy random signals. Fails if either side hangs, or the
program is left stopped. Prints how many rounds ended in each way."""
import collections
import glob
import json
import os
import random
import select
import signal
import subprocess
import sys
import time

PATIENCE = 60


def eventually(what, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"never happened: {what}")
        time.sleep(0.001)


def states(pid):
    found = ""
    for path in glob.glob(f"/proc/{pid}/task/*/stat"):
        try:
            with open(path) as stat:
                found += stat.read().rpartition(") ")[2][:1]
        except OSError:
            pass
    return found


def check_runs(target):
    """It prints all the time, so new output or its end shows that it runs."""
    eventually("no thread is stopped", lambda: not set(states(target.pid)) & set("tT"))
    for timeout in (0, PATIENCE):
        is_ready = select.select([target.stdout], [], [], timeout)[0]
        if is_ready:
            os.read(target.stdout.fileno(), 1 << 20)
    if not is_ready:
        sys.exit(f"the target hangs, in states {states(target.pid)}")


def signal_near_a_stop(spy, target, number):
    deadline = time.monotonic() + random.uniform(0, 0.3)
    while spy.poll() is None and time.monotonic() < deadline and "t" not in states(target.pid):
        time.sleep(0.0002)
    spy.send_signal(number)


def play_round(command, target):
    number = random.choice([None, signal.SIGINT, signal.SIGTSTP, signal.SIGSTOP, signal.SIGKILL])
    # The kernel ignores SIGTSTP in a process group that has no parent outside it.
    spy = subprocess.Popen(command + [str(target.pid)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                           process_group=0, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    try:
        if number:
            signal_near_a_stop(spy, target, number)
        if number == signal.SIGSTOP:
            eventually("the target runs", lambda: not set(states(target.pid)) & set("tT"))
            spy.send_signal(signal.SIGCONT)
        if number == signal.SIGTSTP:
            eventually("ghc-spy is suspended", lambda: spy.poll() is not None or set(states(spy.pid)) == {"T"})
            check_runs(target)
            spy.send_signal(signal.SIGCONT)
        error = spy.communicate(timeout=PATIENCE)[1].decode()
    finally:
        spy.kill()
    check_runs(target)
    if spy.returncode == 1 and "has exited" in error:
        return "gone"
    if spy.returncode != 0 and spy.returncode != -(number or 0):
        sys.exit(f"ghc-spy gave {spy.returncode}: {error}")
    return number.name if number else "whole"


def main():
    random.seed(1)
    command = {"dump": "ghc-spy dump -p",
               "ptrace": "ghc-spy record --sampler ptrace -F 4999 -d 0.2 -o /dev/null -p"}[sys.argv[2]].split()
    outcomes = collections.Counter()
    target = None
    try:
        for _ in range(int(sys.argv[1])):
            if not target or target.poll() is not None:
                target = subprocess.Popen(sys.argv[3:] + ["churn", str(random.getrandbits(30)), "+RTS", "-N2"],
                                          stdout=subprocess.PIPE)
                check_runs(target)
            outcomes[play_round(command, target)] += 1
    finally:
        target.kill()
    print(json.dumps(outcomes))


main()
