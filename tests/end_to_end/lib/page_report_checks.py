"""The page of a real service with every event, against its report."""

import json

from browser import find, shows
from page_driver import go, in_sight, load, report, row_named, rows, run, same, screenshot


def spelt(value: int, unit: str = "nanoseconds") -> str:
    return run("return spell(...arguments)", value, unit)


def lengths(figures: dict[str, int]) -> list[str]:
    return [f"{figures['count']:,}", *(spelt(figures[key]) for key in ("p50", "p99", "max", "total"))]


def figures_of(name: str, table: list[list[str]]) -> list[list[str]]:
    """A name's cell may end with a note."""
    return [figures for own, *figures in table if own.startswith(name)]


def check_service() -> None:
    expected = json.loads(report("service.eventlog", "--json"))
    load("service.html#view=spans")
    same(find("findings-list").text, "\n".join(f"{finding['id']} {finding['text']}" for finding in expected["findings"]))
    for route in expected["spans"]:
        if route["timed"]:
            assert lengths(route) in [figures[:5] for figures in figures_of(route["name"], rows("#labels"))], route
    shows("labels", f"{next(route for route in expected['spans'] if route['name'] == 'GET /order')['statuses']['5xx']} 5xx")
    slowest, row = expected["slowest_spans"][0], rows("#slowest")[0]
    assert row[0].startswith(slowest["name"]) and row[2] == spelt(slowest["length"]) and next(iter(slowest["parts"])) in row[3], row
    screenshot("service-spans")

    go("view=report")
    table = rows("#report")
    screenshot("service-report")
    assert lengths(expected["pauses"]) in figures_of("all collections", table)
    exception, lock = expected["exceptions"][0], expected["locks"]["contended"][0]
    assert [f"{exception[key]:,}" for key in ("thrown", "uncaught", "asynchronous")] in figures_of(exception["type"], table)
    assert [spelt(lock["waiting_time"]), f"{lock['mean_queue']:.1f}", str(lock["longest_queue"]), "MVar"] in figures_of("Main.checkStock", table)
    shows("report", f"resident: {spelt(expected['heap'][0]['latest']['resident_bytes'], 'bytes')}")
    assert figures_of("[minor]", table) and figures_of("Main.renderReport", table)
    shows("report", f"nursery: {spelt(expected['settings']['nursery_bytes'], 'bytes')}")
    row_named("ErrorCall", "#report").click()
    assert "Main.parseQuantity" in run("return flame.rows.flat().map(({box}) => flame.frameOf(box).name)"), in_sight()

    for event in ("alloc", "heap", "live", "gc", "exceptions", "requests", "io"):
        go(f"event={event}")
        same((event, run("return chosen.total")), (event, json.loads(report("service.eventlog", "--json", "-e", event))["total"]))
