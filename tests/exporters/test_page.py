"""The web page, in a real browser, at the width of a desktop and of a phone."""

import json
import re
import subprocess

import pytest

MARKUP = "</script><img src=x onerror=alert(1)><!--{{data}}&amp;\"'"
AXIS, LANE = 26, 30  # their heights in pixels
FATAL = "Abort(1090191) on node 2 (rank 2 in comm 0): Fatal error in PMPI_Init: Other MPI error, error stack:"


@pytest.fixture(autouse=True)
def quiet_and_offline(browser):
    yield
    assert browser.errors == []
    assert [url for url in browser.requests if not url.startswith("data:")][1:] == []  # The first is the page.


@pytest.fixture(params=[1280, 390])
def width(request, browser):
    browser.resize(request.param)
    return request.param


@pytest.fixture
def show(browser, export, width):
    return lambda capture: browser.open(export(capture, "html"))


def each(browser, selector, expression):
    """The expression's value for each element `it`."""
    return browser.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((it) => {expression})")


def view(browser):
    return [float(number) for number in re.findall(r"[\d.]+", browser.text("#view"))[:2]]


def click_bar(browser, row, share):
    """On the requests of a lane, at a share of the canvas's width."""
    browser.click("#lanes canvas", x=share * each(browser, "canvas", "it.clientWidth")[0], y=AXIS + row * LANE + 21)


def last_barrier(capture):
    return [event for event in capture["timeline"] if not event["answered"]]


def milestone(rank, time, command, **more):
    return {"time": time, "world": 0, "rank": rank, "command": command, "origin": "captured", **more}


def test_shows_the_verdict_and_answers_clicks(browser, show, make_capture):
    show(make_capture(64))
    assert browser.text("h1").startswith("stalled[")
    assert each(browser, ".lead b", "it.textContent")[:2] == ["what: ", "next: "]
    assert "rank 2 missing" in browser.text("#open-barriers")
    assert "n1plain" in browser.text("#differences")

    click_bar(browser, 1, 0.9)
    assert browser.text("#pointed").startswith("ranks 0-1,3-63: barrier_in, no reply")
    picture = browser.evaluate("document.querySelector('canvas').toDataURL()")
    browser.click("#zoom-all")
    assert browser.text("#view") == "0.0 s to 20.0 s"
    assert browser.evaluate("document.querySelector('canvas').toDataURL()") != picture

    assert "fplain" in browser.text("#stacks")
    browser.click("#stacks summary")
    assert "fplain" not in browser.text("#stacks")


def assert_arrows_join_their_boxes(browser):
    """Each arrow starts and ends on the edges of the right boxes, and passes through no box on its way."""
    boxes = each(browser, ".box", "({...it.getBoundingClientRect().toJSON(), text: it.textContent})")
    routes = each(browser, "#waits .shaft", "Array.from(it.points, (point) => point.matrixTransform(it.getScreenCTM()))"
                                            ".map(({x, y}) => [x, y])")

    def boxes_at(x, y, margin):
        return [box["text"] for box in boxes if box["left"] - margin < x < box["right"] + margin
                and box["top"] - margin < y < box["bottom"] + margin]

    assert len(routes) == sum(len(re.findall(r"\((observed|inferred|assumed)", box["text"])) for box in boxes)
    for route in routes:
        [waiter], [awaited] = boxes_at(*route[0], 1), boxes_at(*route[-1], 1)
        assert awaited.split(";")[0][:6] in waiter.partition(";")[2]
        for (x, y), (next_x, next_y) in zip(route, route[1:]):
            assert not any(boxes_at(x + (next_x - x) * n / 20, y + (next_y - y) * n / 20, -1) for n in range(20))
    assert min(box["width"] for box in boxes) > 60
    assert browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")


def test_draws_the_wait_chain_for_eyes_keys_and_screen_readers(browser, show, width, make_late_ranks):
    show(make_late_ranks(4, {3: MARKUP}))
    assert each(browser, ".box b", "it.innerText") == [
        "3 ranks", "barrier", "rank 3 on n1plain (culprit)", f"the FIFO {MARKUP}"]
    assert each(browser, "#waits .shaft", "getComputedStyle(it).strokeDasharray != 'none'") == [False, True, False]
    along = each(browser, ".box", f"it.getBoundingClientRect().{'top' if width == 390 else 'left'}")
    assert along == sorted(set(along)) and each(browser, "#waits", "it.getBoundingClientRect().bottom")[0] < 844
    assert_arrows_join_their_boxes(browser)

    spoken = browser.spoken("link")
    assert re.fullmatch(r"3 ranks ranks 0-2 ?; waiting in barrier \(observed\)", spoken[0])
    assert spoken[1].endswith("waiting for rank 3 on n1plain (inferred)")
    assert browser.spoken("figure") == ["Who waits for whom"]
    browser.press("Tab", "Tab", "Tab", "Enter")
    assert browser.evaluate("location.hash") == "#stacks"


@pytest.mark.parametrize("cell", ["X24-ompi5", "AS17-mpich3"])
def test_leads_the_arrows_of_a_cycle_around_the_boxes(browser, show, pinned, width, cell):
    show(pinned(cell))
    assert "closes a cycle" in browser.text("#waits-legend")
    assert_arrows_join_their_boxes(browser)
    browser.resize(1280 + 390 - width)
    assert_arrows_join_their_boxes(browser)


def test_draws_a_fork_to_several_culprits(browser, show, make_late_ranks):
    show(make_late_ranks(12, {rank: f"/scratch/part-{rank}.fifo" for rank in range(6, 12)}))
    assert len(each(browser, ".box.culprit", "it.innerText")) == 4
    assert_arrows_join_their_boxes(browser)


def test_shows_the_late_ranks_of_a_shared_lane(browser, show, make_capture):
    capture = make_capture(14)
    for event in last_barrier(capture):
        event["time"] = 12 if event["rank"] == 9 else 5
    show(capture)
    browser.click("#zoom-traffic")
    assert 12 < view(browser)[1] < 15
    click_bar(browser, 1, 0.9)
    assert browser.text("#pointed").endswith(
        "first at 5.000 s (rank 0 on n0), last at 12.000 s (rank 9 on n4), for at least 8.0 s to 15.0 s")
    # The bar is pale until the last rank has entered. Red has little green in it, and white much.
    line = f"it.getContext('2d').getImageData(0, {AXIS + LANE + 27}, it.width, 1)"
    green = each(browser, "canvas", f"[...{line}.data]")[0][1::4]
    pale, solid = (green[int(share * len(green)):][:10] for share in (0.7, 0.92))
    assert max(solid) < 60 and 150 < max(pale) < 230
    assert "pale" in browser.text("#legend")
    browser.click("#each-rank")
    assert "pale" not in browser.text("#legend")


def test_gives_no_exact_time_that_was_not_recorded(browser, show, make_capture):
    capture = make_capture(4)
    capture["timeline"] = [{**event, "origin": "reconstructed", "time": 5} for event in last_barrier(capture)]
    capture["timeline"][-1]["time"] = None
    capture["timeline"].insert(0, milestone(2, 0.3399997, "process_started", origin="reconstructed"))
    show(capture)
    assert each(browser, ".event > :first-child", "it.innerText") == ["about 0.34 s", "by 5.000 s", "by 5.000 s", ""]
    assert "or at any time before" in browser.text("#legend")
    click_bar(browser, 0, 0.9)
    assert browser.text("#pointed").endswith("no reply; by 5.000 s, for at least 15.0 s")
    click_bar(browser, 3, 0.9)
    assert browser.text("#pointed").endswith("no reply; its time is not known")


def test_ends_a_wait_when_its_rank_ends(browser, show, make_capture):
    capture = make_capture(4)
    capture["timeline"].append(milestone(0, 7, "process_ended", status=9))
    show(capture)
    browser.type("#search", "rank 0 no reply")
    browser.click(".message")
    assert browser.text("#pointed").endswith("at 5.000 s, for at least 2.0 s")


def test_opens_on_a_recorded_start_up_and_zooms_towards_it(browser, show, make_capture):
    capture = make_capture(4)
    capture["samples"] = [{"time": 89}, {"time": 90}]
    for process in capture["processes"]:
        process.update(states=[{"run": "running", "init": "finished"}] * 2, threads=[])
    capture["timeline"] = [
        *(milestone(rank, 0.5, "MPI_Init", reply_time=4.5) for rank in range(4)),
        *(event for event in capture["timeline"] if event["answered"]),
        {**capture["timeline"][0], "time": 89, "reply_time": 89.1, "command": "finalize", "operation": "finalize"}]
    show(capture)
    assert "4.5 s, until the last rank left MPI_Init" in browser.text("#start-up-times")
    start, end = view(browser)
    assert start < 0.5 and 4.5 < end < 6 and browser.text("#view").endswith("of 90.0 s")
    browser.click("#zoom-all")
    for _ in range(4):
        browser.click("#zoom-in")
    start, end = view(browser)
    assert start < 2 < end < 6


def test_cuts_no_text_and_needs_no_sideways_scrolling(browser, show, make_capture):
    word = "-rack17-chassis04.compute.cluster.physics.example.edu"
    capture = make_capture(4, word)
    capture["output"].append({"text": "x" * 600 + " the end"})
    show(capture)
    each(browser, "details", "it.open = true")
    assert browser.evaluate("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    cells = ".message > :last-child, #hosts td, #verdict td"
    assert min(each(browser, cells, "it.clientWidth")) > 150
    assert not any(each(browser, f".message > *, {cells}", "it.scrollWidth > it.clientWidth"))
    assert not any(each(browser, ".message", "it.scrollHeight > it.clientHeight"))
    browser.click("#lanes canvas", y=AXIS + 2 * LANE + 5)
    assert browser.text("#pointed") == f"rank 2 on n1{word}"


def test_keeps_printed_errors_when_it_hides_the_rest(browser, show, make_capture):
    capture = make_capture(4)
    capture["output"] += [{"text": FATAL}, {"text": "a warning that healthy jobs print"}, {"text": "two"}]
    capture["messages"] = [{"symptom": "call-failed", "text": FATAL, "line": 2, "fatal": True, "speaker": "MPICH"},
                           {"symptom": "noise", "text": "a warning that healthy jobs print", "line": 3},
                           {"symptom": "error", "text": "two lines", "line": 4}]
    show(capture)
    browser.click("#only-trouble")
    assert each(browser, ".message > :last-child", "it.innerText") == [
        FATAL, "two lines", *["barrier_in, no reply"] * 3]
    assert "hides 3 lines of output" in browser.text("#matches")


def test_lists_the_errors_of_a_log(browser, width, product, tmp_path):
    subprocess.run([product, "analyze", "-", "-o", tmp_path / "log.html"], input=f"step 1\n{FATAL}\n".encode(),
                   capture_output=True, timeout=60)
    browser.open(tmp_path / "log.html")
    browser.click("#only-trouble")
    assert each(browser, ".message > *", "it.innerText") == ["", "line 2", FATAL]
    assert browser.text("#origin").startswith("report by")  # A log has no date.


def test_selects_bars_and_messages_by_keyboard(browser, show, make_capture):
    show(make_capture(4))
    browser.evaluate("document.querySelector('#each-rank').focus()")
    browser.press("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight")
    assert browser.text("#pointed").startswith("rank 1 on n0: put plain-1; at 1.025 s")
    browser.press("Enter")
    assert view(browser) == pytest.approx([0.85, 1.375], abs=0.001)
    browser.press("ArrowUp", "ArrowUp", "ArrowLeft")
    assert browser.text("#pointed").startswith("barrier_in 2: ")
    assert view(browser)[0] < 5 < view(browser)[1]

    browser.evaluate("document.querySelector('#only-trouble').focus()")
    browser.press("Tab", "End", "ArrowUp", "Enter")
    assert browser.text("#pointed").startswith("rank 3 on n1plain: barrier_in, no reply")
    browser.press("Escape", "ArrowUp")
    assert "rank 1 on n0" in browser.text(".message:focus")
    browser.press("Tab")
    assert browser.evaluate("document.activeElement.closest('section').id") == "hosts"


def test_compares_the_culprit_with_a_sound_host(browser, show, make_capture):
    capture = make_capture(6)
    capture["hosts"].insert(0, {"name": "login", "answered": True, "identity": {"kernel": "5.4"}})
    capture["processes"].append({"host": "login", "pid": 9, "role": "launcher", "states": [{"run": "sleeping"}] * 2})
    capture["processes"][2]["states"] = [{"run": "stopped", "init": "not-called", "channel": "open"}] * 2
    show(capture)
    browser.click("#side-by-side summary")
    assert each(browser, "select", "it.value") == ["n1plain (culprit)", "n0"]
    assert each(browser, "#side-by-side .differs > *", "it.innerText") == ["system differs", "kernel", "plain", "6.1"]

    browser.press("Tab", "ArrowDown")
    assert each(browser, "#side-by-side .differs", "it.innerText") == []
    browser.press("ArrowDown")
    assert each(browser, "select:focus", "it.value") == ["login (only launches the job)"]
    assert each(browser, "#side-by-side .differs td", "it.innerText") == ["5.4", "6.1"]


def test_marks_a_fact_that_one_host_lacks_and_keeps_each_value_under_its_host(browser, show, make_capture):
    capture = make_capture(4)
    capture["hosts"][0]["hcas"] = [{"name": "mlx5_0", "firmware": "20.31"}]
    show(capture)
    browser.click("#side-by-side summary")
    remarks = each(browser, "#side-by-side th b", "it.innerText")
    assert remarks[0] == "differs" and set(remarks[1:]) == {"on one only"}
    for column in (1, 2):
        assert len(set(each(browser, f"#side-by-side td:nth-of-type({column})", "it.getBoundingClientRect().x"))) == 1


def test_tells_the_date_the_lines_of_main_and_other_threads(browser, show, make_capture):
    capture = make_capture(4)
    capture["started_at"] = "2026-03-01T23:59:50Z"
    for stack, line in zip(capture["stacks"], (60, 52)):
        stack[-1].update(file="solver.c", line=line)
    capture["stacks"][0][1]["inferred"] = True
    capture["stacks"].append([{"function": "epoll_wait"}, {"function": "progress"}])
    capture["labels"] = ["async"]
    for process in capture["processes"][:2]:
        process["threads"] += [{"tid": tid, "name": 0, "stacks": [2, 2]} for tid in (200, 201)]
    show(capture)
    assert re.fullmatch(r"captured 2026-03-02 00:00:10 UTC . report by wireup-trace \d\S+ run", browser.text("#origin"))
    assert each(browser, "#stacks .line", "it.innerText") == ["solver.c:52 in rank 2", "solver.c:60 in ranks 0-1,3"]
    assert "PMI_Barrier?" in browser.text("#stacks") and "? marks what was inferred" in browser.text("#stacks")
    browser.click("#other-threads summary")
    assert browser.text("#other-threads").split() == (
        "Other threads (4) ranks 0-1: 4 threads named async progress epoll_wait".split())


@pytest.mark.parametrize("ranks", [500, pytest.param(10_000, marks=pytest.mark.long)])
def test_finds_one_message_of_a_large_job(browser, show, make_capture, ranks):
    show(make_capture(ranks))
    assert browser.evaluate("document.querySelectorAll('.message').length") == 200
    browser.click("#last-page")
    assert "hello from plain" in browser.text(".message:last-child")
    browser.type("#search", "rank 43 get")
    assert browser.text("#matches") == f"1 of {4 * ranks:,} lines"
    browser.click(".message")
    assert browser.text("#pointed").startswith("rank 43 on n21: get plain-44")
    browser.click("#lanes canvas", y=AXIS + 2 * LANE + 5)
    assert browser.text("#pointed") == "rank 43 on n21"


def test_follows_the_colour_scheme(browser, export, make_capture):
    page, backgrounds = export(make_capture(4), "html"), []
    for scheme in ("light", "dark"):
        browser.open(page, scheme)
        backgrounds.append(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(20, 23, 28)"]


def test_shows_markup_from_the_job_as_text(browser, show, make_capture):
    capture = make_capture(4, MARKUP)
    capture["labels"] = [MARKUP]
    capture["processes"][0]["threads"].append({"tid": 200, "name": 0, "stacks": [0, 0]})
    show(capture)
    each(browser, "details", "it.open = true")
    assert browser.evaluate("document.images.length") == 0
    for section in ("#main-threads", "#other-threads", "#message-list", "#differences", "#side-by-side", "#gaps"):
        assert MARKUP in browser.text(section)


def test_opens_with_nothing_to_show(browser, show):
    show({"format": "wireup-trace", "version": 1, "kind": "capture"})
    assert browser.text("#verdict").strip().startswith("unknown: ")
    assert each(browser, "section:not([hidden]), figure", "it.id") == ["verdict"]
