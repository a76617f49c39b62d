"""The HTML page, in headless Chromium."""

import pytest

from support import made_up
from support.browser import Browser
from support.made_up import deep_stack, finding

LATE_LOCK = """
    #include <mutex>
    struct Store {
        std::mutex mutex;
        int *cells = new int[8];
        ~Store() { delete[] cells; }
        void put() { std::lock_guard<std::mutex> hold(mutex); }
    };
    Store &store() { static Store store; return store; }
    struct Flusher { ~Flusher() { store().put(); } } flusher;
    int main() { store().put(); }
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(sanitized, browser, tmp_path):
    def open_page(document, scheme="light"):
        page = tmp_path / f"{scheme}.html"
        sanitized("report", f"--html={page}", made_up.save(tmp_path, document))
        browser.open(page, scheme)

    return open_page


def boxes(browser, selector):
    return browser.each(selector, "e.getBoundingClientRect().toJSON()")


def test_a_real_late_use_is_drawn_after_the_end_of_the_life(exitsan, cc, browser, tmp_path):
    page = tmp_path / "report.html"
    exitsan.run(cc.cxx(LATE_LOCK), options=[f"--html={page}"]).only("error", "lock-after-destroy")
    browser.open(page)
    (life,), (use,) = boxes(browser, ".bar.life"), boxes(browser, ".bar.use")
    assert life["left"] < life["right"] <= use["left"]
    handlers = browser.each(".bar.handler.culprit", "e.textContent")
    assert handlers == ["Store::~Store", "Flusher::~Flusher"]
    assert "hold(mutex);" in browser.each(".stack .subject pre", "e.textContent")[0]
    assert browser.requests == [page.as_uri()]


def test_bars_keep_their_order_and_never_overlap(show, browser):
    def event(kind, lane, begin, end):
        return {"kind": kind, "lane": lane, "label": f"{kind} {begin}", "begin": begin, "end": end}

    timeline = [
        event("handler", "main thread", 10**12 + 2, 10**12 + 9),
        event("handler", "main thread", 10**12 + 3, 10**12 + 4),
        event("handler", "main thread", 10**12, 10**12 + 2),
        event("use", "thread 2", 10**12 + 5, 10**12 + 5),
        event("life", "store", 1, 10**12 + 2),
        {**event("thread", "thread 2", 7, 0), "open": True},
    ]
    show(made_up.report(finding(timeline=timeline)))
    assert browser.each(".lane", "e.textContent") == ["store", "thread 2", "main thread"]
    first, second, nested = boxes(browser, ".bar.handler")
    assert first["right"] <= second["left"] < nested["left"]
    assert nested["top"] >= second["bottom"]
    (use,), (thread,) = boxes(browser, ".bar.use"), boxes(browser, ".bar.thread")
    assert nested["right"] <= use["left"] < use["right"] < thread["right"]


def test_causes_are_ranked_and_can_be_filtered(show, browser):
    rare, common = finding(1, runs=2, tests=["rare_test"]), finding(2, runs=9, tests=["busy_test"])
    show(made_up.report(finding(3, severity="warning", runs=10), rare, common, runs=10))
    assert browser.each(".cause", "e.id.at(-1)") == ["2", "1", "3"]
    browser.evaluate("document.getElementById('filter').focus()")
    browser.call("Input.insertText", text="Store::put RARE_")
    assert browser.each(".cause", "e.id") == [rare["fingerprint"]]


def test_runtime_frames_are_folded_until_asked_for(show, browser):
    show(made_up.report(finding(stacks=[deep_stack("use", "f")])))
    assert "pthread_mutex_lock" not in browser.each(".stack code", "e.textContent")
    browser.evaluate("document.getElementById('unfold').click()")
    assert "pthread_mutex_lock" in browser.each(".stack code", "e.textContent")


@pytest.mark.parametrize(("scheme", "sign"), [("light", 1), ("dark", -1)])
def test_the_page_follows_the_colour_scheme(show, browser, scheme, sign):
    show(made_up.report(), scheme)
    style = "getComputedStyle(document.body)"
    paper, ink = (
        browser.evaluate(rf"+{style}.{name}.match(/\d+/)") for name in ("backgroundColor", "color")
    )
    assert sign * (paper - ink) > 150
    assert "nothing found" in browser.evaluate("document.body.innerText")


def test_program_text_stays_text(show, browser):
    show(made_up.hostile_report())
    assert browser.evaluate("document.querySelectorAll('img, [onerror], script').length") == 1
    text = browser.evaluate("document.body.innerText")
    assert "</script><img src=x" in text
    assert r"\u202egnp" in text
    assert len(browser.requests) == 1
