#!/usr/bin/env python3
"""derive_runtime_rules.py CLUES... > src/arch/CPU/runtime_rules.inc
derive_runtime_rules.py --portable CLUES... > src/rts/files/runtime_rules.inc

Chooses the rules that name a stripped runtime (see src/rts/files/runtime_names.c). Each CLUES file is
what build/tests/runtime-clues prints for one runtime for that CPU. Its name, up to the first dash, is that of
the compiler, since runtimes of one compiler are no independent evidence for a rule.

With --portable the files are those of every CPU, and the rules leave out what a code generator
decides: constants, sizes and atomic instructions. They serve for runtimes unlike any that was seen.

A rule is accepted only if no procedure with another name fits it, in any of the runtimes.
scripts/derive-runtime-rules links the runtimes, and runs this.
"""
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

MAX_CLUES = 6
MAX_COPIES = 2
MIN_COMPILERS = 2
MANY_MENTIONS = 4
HOT = re.compile(r"evacuate|scavenge_(block|loop|stack|one|mutable)|eval_thunk|threadPaused|GarbageCollect|mark_closure"
                 r"|allocate(MightFail|Pinned)|schedule$|raiseExceptionHelper|raiseAsync|stg_(raisezh|gc_noregs|trace)")
# A program's time goes to what these reach.
ROOTS = re.compile(r"(__)?stg_|Stg(Run|Return)|schedule|rts_(eval|apply|lock|unlock|mk|get[A-Z].{,6}$)|workerStart"
                   r"|nonmovingConcurrentMark|handle_tick|(suspend|resume)Thread|newCAF|dirty_|.*StablePtr$"
                   r"|performMajorGC|createAdjustor")
# What belongs to starting, ending, failing or loading objects takes no time worth naming.
UNWANTED = re.compile(r"stg_(ctoi|SRT|interp|exit)|init[A-Z]|exit|hs_|print|post(?!User)|ffi|_(?!_stg)|pthread_|shutdown"
                      r"|forkProcess|rts_clear|.*([Ll]inker|Hook|Belch|ObjectCode|Prof|EventLog)")
# A breakpoint goes where these rules say, so all their clues must hold.
PROBED = re.compile(r"raise|throwTo$|stat_(start|end)GC|stg_trace")
# What is likely to hold for another C compiler comes first.
TRUST = ["says", "calls", "takes", "called by", "taken by", "return point", "table", "recursive",
         "atomic", "not atomic", "threaded", "not threaded", "constant", "after", "before", "C",
         "under", "at least"]

UNPORTABLE = ("constant", "under", "at least", "atomic", "not atomic")

Filter = Callable[[str], bool]


@dataclass(eq=False)
class Procedure:
    runtime: str
    bit: int
    truth: str
    is_cmm: bool = False
    is_named: bool = False
    clues: set[str] = field(default_factory=set)
    links: list[tuple["Procedure", str]] = field(default_factory=list)


@dataclass
class Rule:
    name: str
    copies: int
    has_spare: bool
    clues: list[str]


class Corpus:
    """All runtimes at once. A set of procedures is an integer, with one bit for each."""

    def __init__(self, paths: list[Path], ignored: tuple[str, ...]) -> None:
        self.ignored = ignored
        self.count = 0
        self.having: dict[str, int] = defaultdict(int)
        self.by_truth: dict[str, list[Procedure]] = defaultdict(list)
        for path in paths:
            self.read(path)

    def read(self, path: Path) -> None:
        by_address: dict[str, Procedure] = {}
        links, exported = [], []
        for kind, *fields in (line.split("\t") for line in path.read_text().splitlines()):
            if kind == "procedure":
                procedure = Procedure(path.name, 1 << self.count, fields[2].split(".")[0])
                self.count += 1
                by_address[fields[0]] = procedure
                if fields[2] and (fields[5] == "0" or "." not in fields[2]):
                    self.by_truth[procedure.truth].append(procedure)
                if fields[4] == "1":
                    exported.append(procedure)
            elif kind == "clue":
                if not fields[0].startswith(self.ignored):
                    self.add_clue(procedure, fields[0])
                procedure.is_cmm |= fields[0].startswith("table")
            else:
                links.append((procedure, fields[0], fields[1]))
        for procedure, address, relation in links:
            procedure.links.append((by_address[address], relation))
            # Other rules may name any procedure first, so a stranger has every clue that it can get.
            self.having[f"{relation} {procedure.truth}"] |= by_address[address].bit
        for procedure in exported:
            self.name(procedure)

    def add_clue(self, procedure: Procedure, clue: str) -> None:
        procedure.clues.add(clue)
        self.having[clue] |= procedure.bit

    def name(self, procedure: Procedure) -> None:
        procedure.is_named = True
        for neighbour, relation in procedure.links:
            self.add_clue(neighbour, f"{relation} {procedure.truth}")

    def strangers(self, clues: list[str], own: int) -> int:
        """How many procedures that are not in `own` have all the clues."""
        fitting = ~own & ((1 << self.count) - 1)
        for clue in clues:
            fitting &= self.having[clue]
        return fitting.bit_count()


def distrust(clue: str) -> int:
    return next(rank for rank, start in enumerate(TRUST) if clue.startswith(start))


def compilers(procedures: list[Procedure]) -> int:
    return len({procedure.runtime.split("-")[0] for procedure in procedures})


def doubt(corpus: Corpus, clues: list[str], own: int) -> int:
    """How many strangers would fit if one clue or another were missing."""
    return sum(corpus.strangers([c for c in clues if c != missing], own) for missing in clues)


def choose_clues(corpus: Corpus, shared: set[str], own: int, like: Procedure) -> list[str] | None:
    """The best of the shared clues: if possible, enough to exclude all strangers with any one missing."""
    chosen: list[str] = []
    most = min(MAX_CLUES, len(shared))
    while not chosen or corpus.strangers(chosen, own):
        # Where a C function lies, how long it is and its constants never suffice by themselves.
        choices = sorted(c for c in shared - set(chosen) if chosen or like.is_cmm or is_strong(c))
        if len(chosen) == most or not choices:
            return None
        chosen.append(min(choices, key=lambda c: (corpus.strangers(chosen + [c], own) + 1) * (1 + distrust(c)) ** 2))
    # A linker may drop a procedure that nothing uses, and another then takes its place in the order.
    takes_all = PROBED.match(like.truth) or any(map(is_order, chosen))
    while len(chosen) < most and (takes_all or doubt(corpus, chosen, own)):
        best = min(sorted(shared - set(chosen)),
                   key=lambda c: (is_order(c), doubt(corpus, chosen + [c], own), corpus.strangers([c], own)))
        if not takes_all and doubt(corpus, chosen + [best], own) >= doubt(corpus, chosen, own):
            break
        chosen.append(best)
    return sorted(chosen, key=lambda c: (distrust(c), c))


def is_order(clue: str) -> bool:
    return clue.startswith(("after", "before"))


def is_strong(clue: str) -> bool:
    return distrust(clue) < TRUST.index("table")


def find_rule(corpus: Corpus, waiting: list[Procedure], least_share: float, allows: Filter) -> Rule | None:
    """Narrows the procedures of one name until what they share is true of no other.

    The rule holds for at least `least_share` of those that are `waiting` for one.
    """
    name = waiting[0].truth
    everyone = group = corpus.by_truth[name]
    own = sum(procedure.bit for procedure in everyone)
    # GHC itself compiles Cmm, so that is the same in every build of one version.
    least_compilers = 1 if waiting[0].is_cmm or not least_share else min(MIN_COMPILERS, compilers(everyone))
    while compilers(group) >= least_compilers and len(set(group) & set(waiting)) >= max(1, least_share * len(waiting)):
        shared = set(filter(allows, set.intersection(*(procedure.clues for procedure in group))))
        strangers = corpus.strangers(list(shared), own)
        clues = None if strangers else choose_clues(corpus, shared, own, waiting[0])
        if clues:
            copies = max(Counter(p.runtime for p in everyone if p.clues.issuperset(clues)).values())
            has_spare = len(clues) > 2 and is_strong(clues[1]) and not doubt(corpus, clues, own) and not PROBED.match(name)
            return Rule(name, copies, has_spare, clues) if copies <= MAX_COPIES else None
        support = Counter(c for p in group if p in waiting for c in p.clues - shared if allows(c))
        commonest = sorted(support, key=lambda c: (-support[c], distrust(c), c))
        narrowing = next((c for c in commonest
                          if (corpus.strangers([*shared, c], own) * 2 <= strangers if strangers else is_strong(c))), None)
        if not narrowing:
            return None
        group = [procedure for procedure in group if narrowing in procedure.clues]
    return None


def wanted_names(corpus: Corpus) -> list[str]:
    names = [name for name in corpus.by_truth if ROOTS.match(name) and not UNWANTED.match(name)]
    for name in names:
        for procedure in corpus.by_truth[name] if name != "barf" else []:
            reached = {other.truth for other, relation in procedure.links if relation.endswith(" by")}
            names += sorted(n for n in reached if n in corpus.by_truth and n not in names and not UNWANTED.match(n))
    return names


def add_rules(corpus: Corpus, names: list[str], least_share: float, uses_order: bool, rules: list[Rule]) -> None:
    tried: dict[str, int] = {}
    count = -1
    while count < len(rules):
        count = len(rules)
        for name in names:
            waiting = [procedure for procedure in corpus.by_truth[name] if not procedure.is_named]
            evidence = sum(len(procedure.clues) for procedure in waiting)
            if not waiting or tried.get(name) == evidence:
                continue
            tried[name] = evidence
            # With no constants to go by, order alone would put a breakpoint in whatever lies there.
            may_use_order = uses_order and not (corpus.ignored and PROBED.match(name))
            rule = find_rule(corpus, waiting, least_share, lambda clue: may_use_order or not is_order(clue))
            if rule:
                rules.append(rule)
                for procedure in [p for p in waiting if p.clues.issuperset(rule.clues)]:
                    corpus.name(procedure)


def add_second_opinions(corpus: Corpus, rules: list[Rule]) -> None:
    """A name that takes much time, or that many rules need, must not hang on one set of clues."""
    mentions = Counter(clue.split()[-1] for rule in rules for clue in rule.clues)
    for name in dict.fromkeys(rule.name for rule in rules):
        used = {clue for rule in rules if rule.name == name for clue in rule.clues[:1] + rule.clues[-1:]}
        used |= {clue for rule in rules if rule.name == name for clue in rule.clues if is_order(clue)}
        for _ in range(3 if HOT.match(name) else 1 if mentions[name] >= MANY_MENTIONS else 0):
            rule = find_rule(corpus, corpus.by_truth[name], 0.4, lambda clue: clue not in used)
            if not rule:
                break
            rules.append(rule)
            used.update(rule.clues[-1:], filter(is_strong, rule.clues))


def derive(corpus: Corpus) -> list[Rule]:
    """Rules that hold in nearly every runtime come first, so that later ones can build on them."""
    rules: list[Rule] = []
    names = wanted_names(corpus)
    for least_share, uses_order in (1, False), (0.7, False), (0.4, False), (1, True), (0.7, True), (0.3, True), (0, True):
        add_rules(corpus, names, least_share, uses_order, rules)
    add_second_opinions(corpus, rules)
    return rules


def main() -> None:
    paths = [Path(argument) for argument in sys.argv[1:] if argument != "--portable"]
    versions = sorted({path.name.split("-")[0] for path in paths}, key=lambda v: [int(n) for n in v.split(".")])
    print(f"// Made by scripts/derive-runtime-rules from {len(paths)} runtimes of GHC {', '.join(versions)}.")
    for rule in derive(Corpus(paths, UNPORTABLE if "--portable" in sys.argv else ())):
        clues = ", ".join('"' + re.sub(r'(["\\?])', r"\\\1", clue) + '"' for clue in rule.clues)
        print(f'{{"{rule.name}", {rule.copies}, {str(rule.has_spare).lower()}, {{{clues}}}}},')


main()
