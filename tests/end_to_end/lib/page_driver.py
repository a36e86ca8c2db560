"""What the checks of the page in Chromium have in common."""

import os
import subprocess
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.remote.webelement import WebElement

import browser as driver
from browser import find, settle

ROW_HEIGHT = 19


def run(script: str, *arguments: Any) -> Any:
    """Once the page has been drawn. An event that asks for a drawing may itself wait for a frame."""
    return driver.browser.execute_script(
        "return new Promise(requestAnimationFrame).then(() => { if (isUpdateDue) update(); %s })" % script, *arguments)


def size(width: int, height: int = 800) -> None:
    driver.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                   {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})


def load(address: str) -> None:
    driver.browser.get("about:blank")
    driver.browser.get("file://" + os.path.abspath(address))
    settle()


def go(state: str = "") -> None:
    run("location.hash = arguments[0]; return new Promise(requestAnimationFrame).then(update)", state)


def same(actual: Any, expected: Any) -> None:
    assert actual == expected and actual not in ([], {}, ""), f"{actual!r} should be {expected!r}"


def report(*arguments: str) -> str:
    return subprocess.check_output(["ghc-spy", "report", *arguments], text=True, stderr=subprocess.DEVNULL)


def rows(selector: str) -> list[list[str]]:
    return run("""return [...document.querySelectorAll(arguments[0] + ' tbody tr')]
                  .map((row) => [...row.cells].map((cell) => cell.textContent))""", selector)


def row_named(name: str, table: str = "#table") -> WebElement:
    return run("return [...document.querySelectorAll(arguments[0] + ' tr')].find((row) => row.dataset.name === arguments[1])",
               table, name)


def click_button(text: str) -> None:
    run("return [...document.querySelectorAll('button')].find((each) => each.textContent === arguments[0])", text).click()
    settle()


def at(name: str, x: int, y: int = 0) -> ActionChains:
    """The pointer, `x` pixels from the left of an element and `y` below its middle."""
    return ActionChains(driver.browser, duration=0).move_to_element_with_offset(find(name), x - find(name).size["width"] // 2, y)


def drag(start: float, end: float) -> None:
    width = find("timeline").size["width"]
    at("timeline", int(start * width)).click_and_hold().move_by_offset(int((end - start) * width), 0).release().perform()
    settle()


def type_into(name: str, text: str) -> None:
    find(name).send_keys(Keys.CONTROL, "a")
    find(name).send_keys(text)
    settle()


def zoomed() -> str:
    return run("return flame.frameOf(flame.zoomed).name")


def in_sight() -> list[str]:
    """The names of the boxes that are on the screen."""
    return run("""const {scrollTop, clientHeight} = element('main');
        return flame.rows.slice(Math.ceil(scrollTop / arguments[0]), (scrollTop + clientHeight) / arguments[0])
            .flat().map(({box}) => flame.frameOf(box).name)""", ROW_HEIGHT)


def everything_shown() -> list[Any]:
    return [zoomed(), run("return document.body.innerText"),
            run("return [...document.querySelectorAll('input, select')].map((each) => each.value)")]


def screenshot(name: str) -> None:
    if os.environ.get("SCREENSHOTS"):
        settle()
        driver.browser.save_screenshot(f"{os.environ['SCREENSHOTS']}/{name}.png")


def drawn(canvas: str) -> list[str]:
    """The texts on a canvas."""
    return run("""const drawn = [], {prototype} = CanvasRenderingContext2D, original = prototype.fillText, id = arguments[0];
        prototype.fillText = function (text) { if (this.canvas.id === id) drawn.push(text); };
        update();
        prototype.fillText = original;
        update();
        return drawn""", canvas)


def run_checks(page: str, checks: Iterable[Callable[[], None]]) -> int:
    """Each starts from the page's default state. Returns how many failed."""
    failures = 0
    for check in checks:
        size(1280)
        if failures or page not in driver.browser.current_url:
            load(page)
        go()
        find("flame").send_keys(Keys.ESCAPE)
        try:
            check()
        except (Exception, SystemExit) as problem:
            line = next(frame.lineno for frame in traceback.extract_tb(problem.__traceback__) if frame.name == check.__name__)
            print(f"{check.__name__}, line {line}: {problem!r}")
            driver.browser.save_screenshot(f"{check.__name__}.png")
            failures += 1
    return failures
