"""Uses the page as a person would, in one session of headless Chromium.

usage: page_checks.py shop          in a folder with the files that test_page_with_known_figures makes
       page_checks.py large NAME... NAME.html, against the report of NAME.eventlog
       page_checks.py real [service] in a folder with the files of test_page_of_real_events
       page_checks.py inferred      inferred.html, against the report of all.eventlog

With SCREENSHOTS set to a folder, it saves pictures of the views there.
"""

import json
import os
import re
import sys

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select

import browser as driver
import page_link_checks
import page_pair_checks
import page_report_checks
from browser import find, matched, press, shows
from page_driver import (at, click_button, drag, drawn, everything_shown, go, in_sight, load, report, row_named, rows, run,
                         run_checks, same, screenshot, size, type_into, zoomed)

HOSTILE = "</script><img src=x onerror=document.title=1>"


def table_equals_report(state, *selection, recording="shop.eventlog", groupings=("function", "module", "package")):
    for grouping in groupings:
        go(f"view=table&by={grouping}&{state}")
        shown = [(*own.split(" ", 1), total.split()[0], name) for own, total, name, *_ in rows("#table")]
        text = report(recording, "--by", grouping, "-n", "8", *selection).replace(" us", " µs")
        lines = re.findall(r"^ *([\d.]+%) +([\d.]+%) +([\d.]+ \S+) +(?:[\d.]+% +[\d.]+% +[\d.]+ \S+ +)?(\S.*?)(?:  \S.*)?$", text, re.M)
        assert lines, text
        for own, total, amount, name in lines:
            assert (own, amount, total, name) in shown, (own, amount, total, name, shown[:10])


def check_address():
    first = everything_shown()
    find("flame").send_keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    type_into("search", "lookup")
    drag(0.4, 0.6)
    Select(find("threads")).select_by_value("thread 250")
    find("theme").click()
    chosen = everything_shown()
    same(chosen[0], "Pricing.quote")
    address = driver.browser.current_url
    driver.browser.refresh()
    same(everything_shown(), chosen)
    for _ in range(6):  # the arrows were one step, and so was the typed word
        driver.browser.back()
    same(everything_shown(), first)
    for _ in range(6):
        driver.browser.forward()
    same(everything_shown(), chosen)
    driver.browser.get("about:blank")
    driver.browser.back()
    same(everything_shown(), chosen)
    load(address.removeprefix("file://"))
    same(everything_shown(), chosen)
    assert driver.brightness() < 50
    go("view=nope&event=nope&from=x&zoom=1.x.99999&by=nope&sort=nope&span=nope&at=x&row=nope&focus=%")
    shows("summary", "10,000 samples")


def check_search():
    for text, share in [("[GC]", 19.8), ("||", 9.9), ("containers", 29.7), ("  data.MAP ", 29.7), ("<|>", 0), ("[Pq]", 0),
                        ("load|reply", 9.9)]:
        same((text, matched(text)), (text, share))
    shows("matches", "as a regular expression")
    type_into("search", "(evac")
    shows("matches", "invalid regular expression")
    type_into("search", r"^(\w+\.?)+lookup$")
    shows("matches", "takes too long")
    same(matched("floor79"), 9.9)
    assert "Tower.floor79" in in_sight()
    same(matched("attic"), 9.9)
    find("join").click()
    same(in_sight(), ["all", "Tower.attic"])


def check_figures():
    table_equals_report("")
    table_equals_report("event=alloc", "-e", "alloc", groupings=["function"])
    table_equals_report("thread=reaper", "--thread", "reaper", groupings=["function"])
    table_equals_report("from=2&to=5", "--from", "2", "--to", "5", groupings=["function"])
    go()
    same(find("figures").text, "allocated 2.97 GB, 905 collections, productivity 80.0%, peak heap 90.0 MB")
    assert "Allocated 2.97 GB; collections: 891 of gen 0, 14 of gen 1; GC time 2.00 s, productivity 80.0%" in report("shop.eventlog")
    go("raw=1&view=table")
    assert row_named("evacuate") and row_named("stg_ap_p_fast")
    go("from=2&to=5")
    in_range = [find("summary").text.split(";")[0], find("figures").text]
    assert in_range[0].startswith("3,000 samples of cpu over 3.00 s") and in_range[1].startswith("allocated 900 MB"), in_range
    assert "Allocated 900 MB" in report("shop.eventlog", "--from", "2", "--to", "5")
    load("part.html")
    same([find("summary").text, re.sub("productivity [^ ]* ", "", find("figures").text)], in_range)
    same([find(end).get_attribute("value") for end in ("from", "to")], ["2", "5"])


def check_callers_and_lines():
    press("t")
    row_named("Data.Map.lookup").click()
    same(rows("#callers"), [["19.8% 2.00 s", "Pricing.quote"], ["9.9% 1.00 s", "Cart.total"]])
    row_named("Pricing.quote", "#callers").click()
    same(rows("#callees"), [["19.8% 2.00 s", "Data.Map.lookup"]])
    same(rows("#lines"), [["0.0% 0 s", "19.8% 2.00 s", "Pricing.hs:2quote item = Map.lookup item prices"],
                          ["9.9% 1.00 s", "9.9% 1.00 s", f"Pricing.hs:3<|> fallback -- {HOSTILE}"]])
    assert "secret" not in driver.browser.page_source
    press("b", "b")
    row_named("Cart").click()
    same([name for _, name in rows("#callers") + rows("#callees")], ["Main", "Data.Map"])
    go("view=inverted")
    press(Keys.DOWN)
    shows("details", "Data.Map.lookup · self 3.00 s (29.7%)")
    press(Keys.DOWN)
    shows("details", "2.00 s (19.8%) of the self of Data.Map.lookup")
    # Each of the thousand calls of this one is too light to draw.
    go("view=table")
    row_named("Tower.attic").click()
    click_button("Flame graph from here")
    same(in_sight(), ["all", "Tower.attic"])
    press(Keys.ESCAPE)
    assert "Main.serve" in in_sight()


def check_copying():
    go("view=table")
    cell = row_named("Cart.total").find_element(By.CSS_SELECTOR, ".named")
    ActionChains(driver.browser, duration=0).move_to_element_with_offset(cell, 10 - cell.size["width"] // 2, 0) \
        .click_and_hold().move_by_offset(130, 0).release().perform()
    same(run("return [getSelection().toString(), location.hash]"), ["Cart.total", "#view=table"])
    press("f", Keys.DOWN, "c")
    find("search").send_keys(Keys.CONTROL, "v")
    same(find("search").get_attribute("value"), "Main.serve")


def check_widths():
    for width in (375, 640, 1280):
        size(width)
        for theme in ("light", "dark"):
            for name, state in [("flame", ""), ("table", "view=table&row=Cart.total"), ("spans", "view=spans"),
                                ("report", "view=report"), ("heap", "event=heap&view=census"), ("lanes", "view=capabilities")]:
                if (width, theme) == (375, "light") or os.environ.get("SCREENSHOTS"):
                    go(f"{state}&theme={theme}")
                    assert run("return [document.documentElement, element('main')].every((box) => box.scrollWidth <= box.clientWidth)"), (width, state)
                    screenshot(f"{name}-{width}-{theme}")
        go("view=table")
        assert run("""return [...document.querySelectorAll('#table .named')]
                      .every((cell) => cell.clientWidth > 180 && cell.scrollWidth <= cell.clientWidth)"""), width
    same(run("return arguments[0].map(([name, room]) => FlameGraph.labelOf({name, kind: 'haskell'}, room))",
             [["Data.Map.lookup", 9], ["Data.Map.lookup", 4], ["A.Main (private 62a4, under main)", 8], ["GHC.Base..", 3]]),
         ["lookup", "loo…", "(main)", "."])
    size(375)
    click_button("Inverted")
    assert run("return element('main').getBoundingClientRect().top") < 300
    screenshot("chosen-view-375")
    size(1280)
    go("view=table")
    source = row_named("Cart.total").find_element(By.CSS_SELECTOR, ".file")
    same(source.text, "Cart.hs:1234")
    assert run("return arguments[0].getBoundingClientRect().right <= arguments[0].closest('td').getBoundingClientRect().right", source)


def check_threads_and_markers():
    assert len(Select(find("threads")).options) == 501
    type_into("thread-search", "REAP")
    shows("summary", "100 samples")
    Select(find("threads")).select_by_value('thread 107 "reaper"')
    shows("summary", "20 samples")
    find("reset").click()
    assert "serving" in drawn("timeline")
    drag(0.303, 0.698)
    same(run("return location.hash"), "#from=3&to=7")
    same(Select(find("markers")).first_selected_option.text, "serving")
    drag(0.1, 0.2)
    same(Select(find("markers")).first_selected_option.text, "choose a phase")


def check_zoom():
    go("search=floor40")
    press(Keys.ENTER)
    same(zoomed(), "Tower.floor40")
    same(in_sight()[:12], [f"Tower.floor{floor}" for floor in range(38, 50)])
    press("0", Keys.DOWN, Keys.DOWN, Keys.DOWN)
    press(Keys.ESCAPE, Keys.DOWN, Keys.RIGHT, Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    same(zoomed(), "Main.load")
    drag(0.5, 0.6)  # in which it never ran
    same(zoomed(), "all")
    drag(0.1, 0.2)
    same(zoomed(), "Main.load")
    press("i", Keys.DOWN, Keys.ENTER, "t", "f")
    same(zoomed(), "Main.load")
    press("i")
    same(zoomed(), "Data.Map.lookup")


def check_keys():
    find("theme").click()
    press(Keys.DOWN, Keys.DOWN)
    shows("details", "Pricing.quote")
    find("flame").send_keys(Keys.ENTER)
    find("theme").click()
    press(Keys.ESCAPE)
    same(zoomed(), "all")
    find("show-table").click()
    press(Keys.DOWN, Keys.DOWN)
    shows("panel", "Pricing.quote\nstorefront")
    press(Keys.ESCAPE, "e")
    shows("summary", "samples of alloc")
    go()
    type_into("to", "2" + Keys.ENTER)
    type_into("from", "5" + Keys.ENTER)
    shows("empty", "From is not earlier than To")
    go("thread=nobody")
    shows("empty", "No thread")


def check_spans():
    press("s")
    quote = next(row for row in rows("#spans") if row[0].startswith("/quote"))
    same(quote[1:6], ["100", "19.5 ms", "19.5 ms", "19.5 ms", "1.95 s"])
    find("spans").find_elements(By.CSS_SELECTOR, "tr.choosable")[1].click()
    shows("summary", "2,000 samples")
    assert Select(find("span-picker")).first_selected_option.text.startswith("/quote")


def check_heap():
    go("thread=reaper")
    click_button("heap")
    shows("summary", "95.0 MB live at 9 s")
    shows("band-legend", "Data.Map.Bin")
    at("bands", int(0.32 * find("bands").size["width"])).click().perform()
    shows("summary", "35.0 MB live at 3 s")
    find("flame").send_keys(Keys.DOWN)
    shows("details", "[cache] · total 30.0 MB")
    table_equals_report("event=heap&at=3", "-e", "heap", "--at", "3", groupings=["package"])
    find("bands").send_keys(Keys.LEFT)
    shows("notices", "may be short: a block was unreadable")
    press("h")
    same(rows("#census")[0], ["80.0% 20.0 MB", "+10.0 MB", "", "Data.Map.Bin"])
    press("r")
    same(rows("#report")[:2], [["all live data", "15.0 MB", "95.0 MB", "10.0 MB/s"],
                               ["Data.Map.Binheld by [cache] > Data.Map.Bin", "10.0 MB", "90.0 MB", "10.0 MB/s"]])


def check_capabilities():
    go("view=capabilities&from=2.8&to=3.2")
    shows("lanes-note", "Sampled: the lanes")
    shows("lanes-note", "Exact: the pauses")
    shows("pause-figures", "In this range, 4 pauses took 8.00 ms: p50 2.00 ms, p99 2.00 ms, max 2.00 ms")
    click_button("Reset")
    shows("pause-figures", "In all, 100 pauses took 200 ms: p50 2.00 ms, p99 2.00 ms, max 2.00 ms")
    go("view=capabilities&from=2.8&to=3.2")
    at("lanes", run("return Math.round(capabilities.scale.xOf(3.001e6))")).perform()
    shows("tooltip", "capability 0, sampled")
    shows("tooltip", "pause of 2.00 ms, generation 1")
    shows("tooltip", "marker: serving")


def check_findings():
    findings = json.loads(report("--json", "shop.eventlog"))["findings"]
    same([item.text for item in find("findings").find_elements(By.TAG_NAME, "li")],
         [f"{finding['id']} {finding['text']}" for finding in findings])


def check_hostile_text():
    for state in ("view=table", "view=spans", "view=report", "event=heap&view=report", "event=heap&view=census", "span=" + HOSTILE,
                  "search=" + HOSTILE, "focus=function:" + HOSTILE):
        go(state)
        assert not driver.browser.find_elements(By.TAG_NAME, "img") and "\u202e" not in run("return document.body.textContent")
    assert driver.browser.title.startswith("shop --port 80 " + HOSTILE)


def check_difference():
    load("difference.html")
    shows("summary", "+2.00 s")
    shows("notices", "allocated 2.97 GB → 2.97 GB (+0.0%)")
    shows("notices", "Span /cart: cpu per span 10.0 ms → 12.0 ms; p99 9.50 ms → 9.50 ms")
    press(Keys.DOWN, Keys.DOWN)
    shows("details", "Pricing.quote · total 3.00 s before, 5.00 s after (+2.00 s)")
    screenshot("difference")
    press("t")
    same(rows("#table")[0][:5], ["+2.00 s", "1.00 s", "3.00 s", "+2.00 s", "Pricing.quote"])
    same(rows("#callers"), [["+2.00 s", "Main.serve"]])
    screenshot("difference-table")
    size(375)
    go("view=table")
    assert run("return document.documentElement.scrollWidth <= innerWidth")
    screenshot("difference-375")
    size(1280)


def check_cut_recording():
    load("cut.html")
    shows("notices", "this page has what could be read")


def check_shop():
    failures = run_checks("shop.html", (
        check_address, check_search, check_figures, check_callers_and_lines, check_copying, check_widths,
        check_threads_and_markers, check_zoom, check_keys, check_spans, check_heap, check_capabilities,
        check_findings, check_hostile_text, *page_link_checks.CHECKS, check_difference, check_cut_recording))
    assert failures + run_checks("pair.html", page_pair_checks.CHECKS) == 0


def check_large(*names):
    for name in names:
        load(f"{name}.html")
        print(f"measured milliseconds to open {name}.html:", round(run("return performance.getEntriesByType('navigation')[0].loadEventEnd")))
        shows("notices", "[frames left out]")
        screenshot(name)
        table_equals_report("", recording=f"{name}.eventlog", groupings=["function"])
        if name == "long":
            shows("notices", "samples are merged into")
            shows("figures", "peak live 20.0 MB")
            assert "peak live 20.0 MB" in report("long.eventlog", "--by", "process")
            go(f"from={40 * 3600}&to={41 * 3600}")
            assert matched("Main.night") > 97
            go(f"from={10 * 3600}&to={11 * 3600}")
            assert matched("Main.night") == 0


def check_real(has_service=False):
    if has_service:
        page_report_checks.check_service()
    load("leak.html")
    for event in ("cpu", "wall", "heap"):
        table_equals_report(f"event={event}", "-e", event, recording="leak.eventlog", groupings=["function", "package"])
    shows("band-legend", "thunk Main.")
    at("bands", 2).click().perform()
    same(run("return chosen.total"), json.loads(report("leak.eventlog", "--json", "-e", "heap", "--at", "0"))["total"])
    load("snapshot.html#view=census")
    largest = json.load(open("snapshot.json"))["census"][0]
    same(rows("#census")[0][1:], [f"{largest['objects']:,}", largest["name"]])
    press(Keys.DOWN, Keys.ENTER)
    assert {largest["name"], "Data.Map.Internal.Bin"} <= set(in_sight())
    same(run("return flame.tree.root.total") > 0.9 * largest["bytes"], True)


def check_inferred():
    load("inferred.html")
    table_equals_report("", recording="all.eventlog")
    go("view=table")
    assert "≥" in row_named("Heavy.receive").text and "≥" not in row_named("Main.main").text
    same([row[2] for row in rows("#table")].count("Heavy.receive"), 1)
    go("view=flame")
    described = run("""const graph = Object.create(FlameGraph.prototype), frame = data.functions.findIndex((each) => each.inferred);
                       Object.assign(graph, {profile: data, tree: {whole: 1}});
                       return graph.describe({frame, total: 1, self: 0, depth: 1}).join()""")
    assert "at least" in described and "inferred from a continuation" in described, described


if __name__ == "__main__":
    driver.browser = driver.start()
    try:
        size(1280)
        {"shop": check_shop, "large": check_large, "real": check_real,
         "inferred": check_inferred}[sys.argv[1]](*sys.argv[2:])
        errors = driver.browser.get_log("browser")
        assert not errors, errors
    finally:
        driver.browser.quit()
