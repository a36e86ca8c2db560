"""Opens an eventlog in ThreadScope, and prints how many pixels show running threads and collections.

usage: threadscope.py EVENTLOG SCREEN, where SCREEN is the file of Xvfb's -fbdir.
"""

import struct
import subprocess
import sys
import time
from pathlib import Path

KEY_WIDTH = 200  # the key at the left has the same colours
PATIENCE_SECONDS = 60


def count_colours(screen: bytes) -> tuple[int, int]:
    """The file is in X's window dump format: a header, a colour map, and rows of BGRX pixels."""
    header = struct.unpack(">25I", screen[:100])
    height, row_bytes, start = header[5], header[12], header[0] + 12 * header[19]
    running = collecting = 0
    for y in range(height):
        row = screen[start + y * row_bytes + 4 * KEY_WIDTH : start + (y + 1) * row_bytes]
        for blue, green, red in zip(row[0::4], row[1::4], row[2::4]):
            running += red < 30 and blue < 30 and 80 < green < 130
            collecting += red > 200 and red > green + 20 and green > blue + 20
    return running, collecting


def main() -> None:
    viewer = subprocess.Popen(["threadscope", sys.argv[1]])
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        earlier, counts = None, (0, 0)
        while time.monotonic() < deadline and (counts != earlier or counts[0] == 0):
            time.sleep(0.5)
            earlier, counts = counts, count_colours(Path(sys.argv[2]).read_bytes())
            if viewer.poll() is not None:
                sys.exit(f"ThreadScope died with status {viewer.returncode}")
        print(*counts)
    finally:
        viewer.kill()


main()
