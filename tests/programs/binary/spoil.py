"""spoil.py HOW FILE: makes an ELF file hostile, in place. A program still runs afterwards."""
import fcntl
import os
import random
import signal
import struct
import sys
import zlib

SECTION = struct.Struct("<IIQQQQIIQQ")
NAME, TYPE, FLAGS, ADDRESS, OFFSET, SIZE = range(6)
SHF_COMPRESSED = 0x800
how, path = sys.argv[1:]
if how == "lease":  # whoever opens the file now waits for us, for 45 seconds
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    fcntl.fcntl(os.open(path, os.O_RDWR), fcntl.F_SETLEASE, fcntl.F_WRLCK)
    print("ready", flush=True)
    signal.pause()

file = open(path, "r+b")
contents = file.read()
(table,) = struct.unpack_from("<Q", contents, 0x28)
count, names = struct.unpack_from("<HH", contents, 0x3C)
sections = [list(SECTION.unpack_from(contents, table + i * SECTION.size)) for i in range(count)]


def section(name):
    start = sections[names][OFFSET]
    return next(s for s in sections if contents.startswith(name + b"\0", start + s[NAME]))


def replace(header, data):
    header[OFFSET], header[SIZE] = file.seek(0, os.SEEK_END), len(data)
    file.write(data)


if how == "huge-code":  # a size whose low 32 bits are small
    section(b".text")[SIZE] = 2**32 + 256
    file.truncate(2**32 + 2**20)
elif how == "huge-symbols":
    section(b".symtab")[SIZE] = 24 * 2**32
    file.truncate(25 * 2**32)
elif how == "bomb":
    packer = zlib.compressobj(1)
    packed = b"".join(packer.compress(bytes(2**20)) for _ in range(256)) + packer.flush()
    replace(section(b".debug_info"), struct.pack("<IIQQ", 1, 0, 2**28, 1) + packed)
    section(b".debug_info")[FLAGS] |= SHF_COMPRESSED
elif how == "endless-names":  # a million symbols, each with a name that runs on for 32 MB
    main = struct.pack("<IBBHQQ", 1, 0x12, 0, sections.index(section(b".text")), section(b".text")[ADDRESS], 1)
    replace(section(b".symtab"), main * 2**20)
    replace(section(b".strtab"), b"\0" + b"x" * 2**25 + b"\0")
elif how == "noise":
    random.seed(1)
    for name in b".symtab", b".debug_info", b".debug_abbrev", b".debug_line":
        file.seek(section(name)[OFFSET])
        file.write(random.randbytes(section(name)[SIZE]))
else:
    sys.exit(f"no way to spoil a file is called {how}")
file.seek(table)
file.write(b"".join(SECTION.pack(*header) for header in sections))
file.close()
