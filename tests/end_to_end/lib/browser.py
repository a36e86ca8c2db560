"""Drives headless Chromium.

usage: browser.py page FILE TOTAL    our page, on a profile of the "phases" scenario
       browser.py awkward FILE       our page, on one of the "labels" scenario
       browser.py large FILE         our page, on any profile; prints the milliseconds per redraw
       browser.py speedscope INDEX FILE    prints what speedscope makes of the file
"""

import os
import sys

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait


def start():
    options = webdriver.ChromeOptions()
    for flag in ["headless", "disable-gpu", "disable-dev-shm-usage", "disable-background-networking",
                 "disable-component-update", "no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND",
                 "window-size=1300,800"] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


def find(name):
    return browser.find_element(By.ID, name)


def shows(name, text):
    try:
        WebDriverWait(browser, 30, poll_frequency=0.05).until(lambda _: text in find(name).text)
    except Exception:
        sys.exit(f"#{name} reads {find(name).text!r}, without {text!r}")


def press(*keys):
    ActionChains(browser).send_keys(*keys).perform()


def settle():
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def matched(text):
    find("search").clear()
    find("search").send_keys(text)
    settle()
    shows("matches", "matched")
    return float(find("matches").text.split("%")[0])


def brightness():
    colour = browser.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")
    return int(colour.split("(")[1].split(",")[0])


def check_page(total, of_thread, first, middle, phases):
    shows("summary", f"{int(total):,} samples")
    assert abs(matched("middlePhase") - float(middle)) < 0.1
    assert abs(matched("Timing\\.(first|middle|last)Phase") - float(phases)) < 0.1

    Select(find("markers")).select_by_visible_text("middle begins")
    assert matched("middlePhase") > 95
    find("reset").click()
    shows("summary", f"{int(total):,} samples")
    width = find("timeline").size["width"]
    ActionChains(browser).move_to_element(find("timeline")).click_and_hold().move_by_offset(width // 10, 0).release().perform()
    assert matched("firstPhase") == 0
    find("timeline").send_keys(Keys.ESCAPE)
    assert abs(matched("firstPhase") - float(first)) < 0.1

    find("reset").click()
    press("i", Keys.DOWN)
    shows("details", "Work.spin")
    shows("details", "Work.hs:")
    press(Keys.ENTER)
    settle()
    assert browser.execute_script("return flame.zoomed.depth") == 1
    press(Keys.ESCAPE, "f")
    ActionChains(browser).move_to_element_with_offset(find("flame"), -width // 4, 28 - find("flame").size["height"] // 2).click().perform()
    settle()
    assert browser.execute_script("return flame.zoomed.depth") == 1
    shows("tooltip", "total")

    press("t")
    names = lambda: [cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "#table td.named")[:5]]
    assert names()[0] == "Work.spin"
    browser.find_element(By.CSS_SELECTOR, "th[data-sort=name] button").click()
    settle()
    assert names() == sorted(names()) and names()[0] != "Work.spin"

    Select(find("threads")).select_by_index(1)
    settle()
    assert browser.execute_script("return chosen.count") == int(of_thread)
    before = brightness()
    find("theme").click()
    settle()
    assert abs(brightness() - before) > 200


def check_awkward():
    press("t")
    shows("table", "</script><img src=x")
    assert not browser.find_elements(By.TAG_NAME, "img") and browser.title != "1"


def time_redrawing():
    print(round(browser.execute_script("""
        const start = performance.now();
        for (let i = 0; i < 20; i++) { address.preview({from: secondsOf(data.end * (i + 1) / 400)}); update(); }
        return (performance.now() - start) / 20""")))


def read_with_speedscope(path):
    WebDriverWait(browser, 30).until(lambda _: find("file")).send_keys(os.path.abspath(path))
    WebDriverWait(browser, 30).until(lambda _: browser.title != "speedscope")
    # The table draws only the rows in sight, and a caller with no time of its own is among the last.
    WebDriverWait(browser, 30).until(lambda _: press("3") or browser.find_element(By.XPATH, "//th[. = 'Total']")).click()
    WebDriverWait(browser, 30).until(lambda _: "\nMain.heavyCaller" in browser.find_element(By.TAG_NAME, "body").text)
    print(browser.find_element(By.TAG_NAME, "body").text)


if __name__ == "__main__":
    mode, page, *rest = sys.argv[1:]
    browser = start()
    try:
        browser.get("file://" + os.path.abspath(page))
        {"page": check_page, "awkward": check_awkward, "large": time_redrawing, "speedscope": read_with_speedscope}[mode](*rest)
        assert mode == "speedscope" or not browser.get_log("browser"), "the page logged errors"
    finally:
        browser.quit()
