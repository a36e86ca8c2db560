"""Links, the keyboard and a phone's screen, on shop.html."""

from selenium.webdriver import Keys
from selenium.webdriver.support.ui import WebDriverWait

import browser as driver
from browser import find, press, shows
from page_driver import ROW_HEIGHT, at, go, in_sight, load, row_named, rows, run, same, screenshot, size, type_into


def own_link() -> str:
    return run("return location.href").removeprefix("file://")


def outlined() -> str:
    return run("return flame.frameOf(flame.current).name")


def chosen_row_is_in_sight() -> bool:
    """Nothing lies over its middle, neither the titles nor the panel."""
    return run("""const row = document.querySelector('#table [aria-selected]'), {x, y, height} = row.getBoundingClientRect();
        return row.contains(document.elementFromPoint(x + 20, y + height / 2))""")


def check_link_to_a_box() -> None:
    type_into("search", "lookup")
    same(outlined(), "Data.Map.lookup")
    at("flame", 20, 2 * ROW_HEIGHT + 9 - find("flame").size["height"] // 2).click().perform()
    same(outlined(), "Pricing.quote")
    load(own_link())
    same(outlined(), "Pricing.quote")
    press(Keys.UP)
    load(own_link())
    press("c")
    find("search").send_keys(Keys.CONTROL, "a", "v")
    same(find("search").get_attribute("value"), "Main.serve")


def check_link_to_what_is_in_sight() -> None:
    run("element('main').scrollTop = 40 * arguments[0]", ROW_HEIGHT)
    WebDriverWait(driver.browser, 30, poll_frequency=0.05).until(lambda _: "shown=40-" in driver.browser.current_url)
    boxes = in_sight()
    load(own_link())
    same(in_sight(), boxes)
    assert "Tower.floor45" in boxes
    go("view=table&sort=name")
    row_named("Tower.floor70").click()
    link = own_link()
    for width, height in ((1280, 600), (375, 700)):
        size(width, height)
        load(link)
        assert chosen_row_is_in_sight(), width
    size(1280)
    go("view=table&row=Tower.room9999")  # which is past the table's last line
    assert chosen_row_is_in_sight()


def check_escape_in_search_boxes() -> None:
    type_into("search", "lookup")
    press(Keys.ESCAPE)
    type_into("thread-search", "reaper")
    shows("summary", "100 samples")
    press(Keys.ESCAPE)
    shows("summary", "10,000 samples")
    same(run("return [element('search').value, element('thread-search').value, element('matches').textContent, location.hash]"), [""] * 4)


def check_mistyped_links() -> None:
    faults = {"span=slwo": "choose one of /cart, /quote", "slowest=1": "it needs a span", "raw=yes": "choose one of 0, 1",
              "from=soon": "give a time", "at=99": "this page runs from 0 s to 10 s", "veiw=table": "there is no such key",
              "event=wall": "choose one of cpu, alloc, heap", "view=tabel": "choose one of flame", "row=Nope": "no function",
              "focus=module:Nope": "no module has that name", "zoom=99999": "this file has no such box",
              "sort=size": "choose one of self", "side=before": "only the page of a difference", "constructor=1": "there is no such key"}
    go("&".join(faults))
    for entry, cause in faults.items():
        shows("link-faults", f"The link's {entry} is ignored: {cause}")
    shows("summary", "10,000 samples")
    screenshot("mistyped")
    for state, summary in {"at=1s": "15.0 MB live at 1 s", "span=/cart&slowest=0": "4,000 samples", "from=500ms&to=1": "500 samples"}.items():
        go(state)
        shows("summary", summary)
        assert not find("link-faults").is_displayed(), state


def check_focus_after_a_row() -> None:
    for state in ("event=heap&view=census", "view=spans", "view=report"):
        go(state)
        find("main").send_keys(Keys.DOWN)
        same(run("update(); return document.activeElement.tagName"), "TR")
        press(Keys.ENTER)
        same((state, run("return document.activeElement.id")), (state, "flame"))


def touch(name: str) -> None:
    x, y = run("""arguments[0].scrollIntoView({block: 'center'});
        const {x, y, width, height} = arguments[0].getBoundingClientRect(); return [x + width / 2, y + Math.min(height / 2, 70)]""", find(name))
    run("")  # lets the scroll event pass
    for kind, points in (("touchStart", [{"x": x, "y": y}]), ("touchEnd", [])):
        driver.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def check_phone() -> None:
    size(375, 700)
    for state, table, amount in (("view=table", "#table", "3.00 s"), ("view=table&row=Cart.total", "#callers", "2.00 s"),
                                 ("event=heap&view=census", "#census", "90.0 MB"), ("view=spans", "#labels", "9.50 ms")):
        go(state)
        assert amount in run("return document.querySelector(arguments[0] + ' tbody tr').innerText", table), rows(table)[0]
    go("view=capabilities")
    touch("lanes")
    shows("tooltip", "capability 0")
    touch("details")
    assert not run("return element('tooltip').checkVisibility()")


CHECKS = (check_link_to_a_box, check_link_to_what_is_in_sight, check_escape_in_search_boxes, check_mistyped_links,
          check_focus_after_a_row, check_phone)
