#!/usr/bin/python3
"""Checks that the manual's links, images and anchors lead somewhere, and that the source paths it names exist."""

import json
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

PROJECT = Path(__file__).resolve().parents[1]
SOURCE_FOLDERS = ("bpf/", "include/", "scripts/", "src/", "tests/")


@cache
def parse(page: Path) -> Any:
    return json.loads(subprocess.check_output(["pandoc", "--from", "gfm", "--to", "json", page]))["blocks"]


def elements(node: Any, *kinds: str) -> Iterator[Any]:
    """The contents of each element of those kinds, at any depth of pandoc's tree."""
    if isinstance(node, dict):
        if node.get("t") in kinds:
            yield node["c"]
        yield from elements(node.get("c"), *kinds)
    elif isinstance(node, list):
        for child in node:
            yield from elements(child, *kinds)


def anchors(page: Path) -> set[str]:
    """pandoc's gfm reader gives headings the ids that GitHub does."""
    return {attributes[0] for _, attributes, _ in elements(parse(page), "Header")}


def faults(page: Path) -> Iterator[str]:
    for _, _, (address, _) in elements(parse(page), "Link", "Image"):
        link = urlsplit(address)
        if link.scheme or link.netloc:
            continue
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        if not target.exists() or not target.is_relative_to(PROJECT):
            yield f"no such file: {address}"
        elif link.fragment and target.suffix == ".md" and unquote(link.fragment) not in anchors(target):
            yield f"no such heading: {address}"
    for _, code in elements(parse(page), "Code"):
        for word in code.split():
            if word.startswith(SOURCE_FOLDERS) and not any(PROJECT.glob(word)):
                yield f"no such source path: {word}"


def main() -> int:
    pages = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])
    found = [f"{page.relative_to(PROJECT)}: {fault}" for page in pages for fault in faults(page)]
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
