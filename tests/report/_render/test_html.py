import re
import shutil

import numpy as np
import pytest

from sklearn_fnirs.report import evaluate, predict

MARKUP = r"<b id=x>$\no$ 患者"


@pytest.fixture(scope="module")
def folder(cohort, save, tmp_path_factory):
    data = cohort(classes=("control", MARKUP), prefix=MARKUP)
    data["X"][0] = data["X"][1, 1] = np.nan
    path = save(data, ch_names=[MARKUP, "_b", "c"], site=[MARKUP, "B"] * 12)
    out = tmp_path_factory.mktemp("report")
    evaluate(path, out, permutations=19, prevalence=0.05, simulated=True, n_jobs=1)
    new = cohort(4, ("control", MARKUP), seed=1, prefix="new")
    predict(out, save(new, ch_names=[MARKUP, "_b", "c"]), out)
    return out


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium or Chrome on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def test_the_answer_comes_first_and_users_text_is_escaped(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    order = ["SIMULATED", "better than chance", "not a medical device", "<figure", 'id="subjects"']
    places = [page.index(text) for text in [*order, 'id="quality"', "The seed was 0"]]
    assert places == sorted(places)
    assert "<b id=x>" not in page


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (360, "screen"), (680, "print")])
def test_the_report_fits_and_needs_no_other_file(browser, folder, width, media):
    page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.emulate_media(media=media)
    page.goto(url := (folder / "report.html").as_uri())
    assert [each for each in requests if not each.startswith("data:")] == [url]
    assert not errors
    assert MARKUP in page.inner_text("h1")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    drawn = page.evaluate("[...document.images].map(i => i.naturalWidth ? i.width : 0)")
    assert len(drawn) == 13
    assert min(drawn) >= 300
    if media == "print":  # paper neither scrolls nor unfolds
        hidden = "e => e.scrollWidth > e.clientWidth + 1 || e.scrollHeight > e.clientHeight + 1"
        assert not page.evaluate(f"[...document.querySelectorAll('.scroll')].some({hidden})")
        assert page.evaluate(
            "[...document.querySelectorAll('table')].every(t => t.checkVisibility())"
        )


@pytest.mark.parametrize("name", ["report.html", "validation.html"])
def test_a_phone_shows_the_checklist_without_scrolling_sideways(browser, folder, name):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((folder / name).as_uri())
    assert page.locator("#checklist .scroll").evaluate("e => e.scrollWidth <= e.clientWidth")


@pytest.mark.parametrize("name", ["report.html", "validation.html"])
def test_the_checklist_has_every_item_and_links_only_to_what_is_there(folder, name):
    page = (folder / name).read_text(encoding="utf-8")
    assert set(re.findall(r'href="#(\w+)"', page)) <= set(re.findall(r'id="(\w+)"', page))
    elsewhere = re.search(r"Items (.*?) of TRIPOD", page)[1]
    for guideline, n_items, extra in ((r"TRIPOD\+AI", 27, [elsewhere]), ("STARD", 30, [])):
        cells = " ".join(re.findall(f'data-title="{guideline}">(.*?)<', page) + extra)
        spans = re.findall(r"(\d+)(?:–(\d+))?", cells)
        items = {n for first, last in spans for n in range(int(first), int(last or first) + 1)}
        assert items == set(range(1, n_items + 1))
