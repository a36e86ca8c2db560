"""The lanes, waits, the heap and a difference, on the pages of `made-up-recording pair`."""

import json

from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

from browser import find, matched, press, shows
from page_driver import at, click_button, drawn, go, in_sight, load, report, row_named, rows, run, same, screenshot, size, type_into

THREAD_STRIP, FUNCTION_STRIP = 1, 2


def click_lane(lane: int, strip: int, seconds: float) -> None:
    x, y = run("return [capabilities.scale.xOf(arguments[2] * 1e6), capabilities.topOf(arguments[0], arguments[1]) + 9]", lane, strip, seconds)
    at("lanes", int(x), y - find("lanes").size["height"] // 2).click().perform()


def lane_times() -> list[list[float]]:
    """For each lane, the seconds of the chosen samples and of the others."""
    return run("""return capabilities.lanes.map(({number}) => ['chosen', 'others'].map((part) => Math.round(
        capabilities.bars[number].reduce((sum, bar) => sum + bar[part], 0) * capabilities.scale.timePerPixel * LANE_BAR_WIDTH / 1e5) / 10))""")


def swatches(selector: str) -> dict[str, str]:
    return dict(run("""return [...document.querySelectorAll(arguments[0] + ' li')]
        .map((item) => [item.textContent, item.style.getPropertyValue('--swatch')])""", selector))


def check_lanes() -> None:
    press("l")
    assert {"Work.parse", "Work.render", "1", "2", "10"} <= set(drawn("lanes"))
    same(lane_times(), [[10, 0], [10, 0], [1, 0]])
    screenshot("lanes")
    click_lane(1, THREAD_STRIP, 2)
    same(lane_times(), [[0, 10], [5, 5], [0, 1]])
    assert not {"Work.parse", "1", "10"} & set(drawn("lanes"))
    screenshot("lanes-thread")
    go("view=capabilities&span=job&from=0&to=5")
    same(lane_times(), [[0, 5], [0, 5], [0.5, 0]])
    go("view=capabilities&search=render")
    assert "matches" in drawn("lanes") and "Work.render" not in drawn("lanes")
    click_lane(0, FUNCTION_STRIP, 2)
    shows("panel", "Work.parse")


def check_pauses() -> None:
    go("view=capabilities&from=6&to=7")
    pauses = json.loads(report("pair.eventlog", "--json", "--from", "6", "--to", "7"))["pauses"]
    same([pauses[key] for key in ("count", "total", "p50", "p99")], [10, 39e6, 1e6, 30e6])
    shows("pause-figures", "In this range, 10 pauses took 39.0 ms: p50 1.00 ms, p99 30.0 ms, max 30.0 ms")
    go("view=capabilities")
    click_button("Go to the longest, 30.0 ms at 6.46 s")
    same(run("return location.hash"), "#view=capabilities&from=6.43&to=6.52")


def check_slowest_spans() -> None:
    Select(find("span-picker")).select_by_value("!job")
    shows("summary", "2 samples of cpu")
    shows("chosen-span", "The slowest 2 spans of job took 100 ms in all")
    parts = swatches("#chosen-span")
    same(list(parts), ["waiting: delay 60.0%", "running 20.0%", "waiting: MVar 20.0%"])
    same(len(set(parts.values())), 3)
    screenshot("slowest-percent")
    press("0")
    go("view=spans")
    same([row[0::2] for row in rows("#slowest")[:3]], [["job", "50.0 ms"], ["job", "50.0 ms"], ["job", "10.0 ms"]])
    find("slowest").find_elements(By.CSS_SELECTOR, "tr.choosable")[1].click()
    shows("summary", "5 samples of wall over 50.0 ms")
    same(find("from").get_attribute("value"), "7.000001")
    assert Select(find("threads")).first_selected_option.text.endswith("thread 3")
    same(swatches("#split")["waiting: delay 60.0%"], parts["waiting: delay 60.0%"])
    same(run("return new Set(flame.rows.flat().map(({box}) => flame.frameOf(box)).filter(({name}) => name.startsWith('[waiting'))"
             ".map((frame) => palette.colourOf(frame))).size"), 2)


def check_peers() -> None:
    press("r")
    assert ["10.0.0.5:5432mostly in Main.query", "20", "25.0 ms", "25.0 ms", "25.0 ms", "500 ms"] in rows("#report")
    row_named("10.0.0.5:5432", "#report").click()
    same(in_sight()[:3], ["all", "[waiting: 10.0.0.5:5432]", "Main.query"])


def check_ended_process() -> None:
    shows("endings", "helper (pid 4243) was killed by SIGTERM at 3.50 s.")
    same(run("return [3e6, 4e6].map((time) => Math.round(timeline.heapSizes().findLast(([at]) => at <= time)[1] / 1e6))"), [150, 90])
    for second, total in ((3, "175 MB"), (4, "125 MB")):
        go(f"at={second}")
        shows("summary", f"{total} live at {second} s")
        same(run("return heap.moments[heap.index].total"), run("return chosen.total"))


def check_colours_of_the_heap() -> None:
    go("event=heap")
    shows("notices", "This is not the largest census: that at 6 s has 425 MB")
    at("bands", int(0.6 * find("bands").size["width"])).click().perform()
    shows("summary", "425 MB live at 6 s")
    colours = swatches("#band-legend")
    assert {f"Data.Peak.T{number}" for number in range(12, 17)} <= set(colours)
    go("at=8")
    later = swatches("#band-legend")
    assert {"Small.Rest", "Small.Scattered"} <= set(later) and later["Data.Peak.T12"] == colours["Data.Peak.T12"]


def check_census() -> None:
    go("at=peak&view=census")
    for text, share, count in (("containers", 70.6, 5), (r"T1[12]$", 16.5, 2), ("scattered", 0.2, 1)):
        same((text, matched(text), len(rows("#census"))), (text, share, count))
    row_named("Small.Scattered", "#census").click()
    shows("empty", "Of the 1.00 MB of Small.Scattered, 1.00 MB is not shown here")
    go("at=peak&view=census&search=T")
    row_named("Data.Peak.T12", "#census").click()
    same(in_sight(), ["all", "Data.Peak.T12", "Steady.T0", "[cache]", "shop"])
    same(run("return [flame.matches, element('empty').textContent]"), [None, ""])
    screenshot("holders")
    press("h")
    row_named("Steady.T0", "#census").click()
    same(run("return flame.tree.root.total"), 10e6)  # as its row says, without the 300 MB that it holds


def check_exported_parts() -> None:
    load("focus.html#at=6")
    shows("notices", "it was exported with --focus Peak")
    shows("summary", "300 MB live at 6 s")
    assert "300 MB" in drawn("bands") and "Steady.T1" not in find("band-legend").text
    load("stretch.html#event=heap&at=1")
    shows("notices", "it was exported with --from 4.00 s --to 7.50 s")
    shows("link-faults", "this page runs from 4 s to 7.5 s")
    shows("summary", "125 MB live at 7 s")
    go("view=capabilities")
    shows("summary", "735 samples of cpu over 3.50 s")
    shows("pause-figures", "In all, 35 pauses")
    same(lane_times()[0], [3.5, 0])


def check_code_that_went_away() -> None:
    load("change.html#view=table&row=Main.run")
    same(rows("#callees")[:3], [["-5.00 s", "Work.render"], ["+4.90 s", "Work.draw"], ["(+100 ms)", "Work.parse"]])
    screenshot("gone")
    for first in ("Work.draw", "Work.render"):
        click_button("self change")
        same(rows("#table")[0][4], first)
    row_named("Work.render").click()
    size(375, 700)
    assert "5.00 s" in row_named("Work.render").text.replace("-5.00 s", "")
    size(1280)
    click_button("Flame graph from here")
    same(in_sight(), ["all", "Work.render"])
    go()
    type_into("search", "render")
    shows("matches", "23.8% matched before, 0.0% after")
    same(run("return [[5e9, 5.1e9], [5e9, 6e9]].map((sides) => colourOfDifference(data, ...sides) === colourOfChange(1, 1))"), [True, False])


CHECKS = (check_lanes, check_pauses, check_slowest_spans, check_peers, check_ended_process, check_colours_of_the_heap,
          check_census, check_exported_parts, check_code_that_went_away)
