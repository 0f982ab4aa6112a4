"""Finding one's way in a report: mistakes, figures, the address, the search, and all that on a phone."""
# ruff: noqa: RUF001  # the page has real minus signs, and the searches have other scripts

import re
from urllib.parse import urlencode

import numpy as np
import pytest

from tests.report.programs import MISTAKEN, PLAIN, SENTENCES, employer, pets

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)  # for a busy machine

MARKUP = '"><img src=x onerror=alert(1)>'

# Two false positives of people in one sample, and one false positive and one miss in another.
CARELESS = [
    {"words": ["Rain", "Snow", "fell"], "tags": [[], [], []], "links": [], "people": [2, 2, -4]},
    {"words": ["Di", "likes", "Tea"], "tags": ["P", [], []], "links": [], "people": [-2, -4, 2]},
]
# The learner wrongly employs Eve, so the range makes a firm of home.
MISLED = {
    "words": ["Eve", "at", "home"],
    "tags": ["P", [], []],
    "links": [],
    "people": [4, -4, -4],
    "firm": [-4, -4, -0.004],
    "works": {(0, 2): 8},
}
SAMPLES = [*SENTENCES, *CARELESS, MISLED, MISLED, *[PLAIN] * 53]


@pytest.fixture(scope="module")
def program():
    return employer()


@pytest.fixture(scope="module")
def report(written, program):
    return written(program, SAMPLES)


def names(page):
    return page.locator(".sample > header > :first-child")


def test_precision_leads_to_false_positives_and_recall_to_misses(visit, report):
    page = visit(report)
    status, wanted = page.get_by_role("status"), page.locator(".wanted")
    page.get_by_label("people, precision with inference").click()
    expect(status).to_contain_text("3 false positives of people, in 2 of 60 samples")
    assert [label.get_attribute("title") for label in wanted.all()] == [
        f"people({word}), wrong" for word in ("Rain", "Snow", "Tea")
    ]
    page.get_by_role("link", name="Recall").click()
    expect(status).to_contain_text("1 miss of people, in 1 of 60 samples")
    expect(wanted).to_have_attribute("title", "people(Di), missed")

    page.get_by_role("link", name="Overview").click()
    page.get_by_label("people, precision without inference").click()  # inference removed Acme
    expect(status).to_contain_text("4 false positives of people without inference, in 3 of 60 samples")


def test_the_labels_that_each_ratio_leads_to_are_those_that_evaluate_counts(visit, written, program):
    rng = np.random.default_rng(0)
    samples = []
    for _ in range(12):
        scores = {name: rng.normal(0, 2, 3).tolist() for name in ("people", "firm")}
        samples.append(MISTAKEN | scores | {"works": {(0, 2): rng.normal(1, 2), (1, 0): rng.normal(1, 2)}})
    evaluation = program.evaluate(samples)
    page = visit(written(program, samples))
    for prefix, side in [("", evaluation.decoded), ("raw-", evaluation.raw)]:
        for concept, score in (side.scores | {"all classes": side.entities}).items():
            for wrong, total in [("false-positives", score.predicted), ("misses", score.gold)]:
                address = urlencode({"view": "samples", "concept": concept, "wrong": prefix + wrong})
                page.evaluate("address => location.hash = address", address)
                count = rf"^{total - score.correct} {wrong[:4]}.* of {concept}"
                expect(page.get_by_role("status")).to_have_text(re.compile(count))


def test_a_difference_is_that_of_the_figures_beside_it(visit, report):
    page = visit(report)
    shown = "([a, b]) => [percent(a), percent(b), differenceView(a, b).textContent]"
    assert page.evaluate(shown, [0.9326, 0.9324]) == ["93.3", "93.2", "−0.1"]
    assert page.evaluate(shown, [0.9316, 0.9324]) == ["93.2", "93.2", "±0.0"]
    assert page.evaluate(shown, [0.9314, 0.9326]) == ["93.1", "93.3", "+0.2"]

    def figures(text):
        return [float(each) for each in re.findall(r"-?\d+\.\d", text.replace("−", "-"))]

    for tile in page.locator(".tile", has_text="micro-F1").all():
        after, change, before, *_ = figures(tile.inner_text())
        assert after - before == pytest.approx(change)
    for row in page.locator(".scores tbody tr").all():
        before, after = map(float, row.locator(".f1").all_inner_texts())
        assert figures(row.inner_text())[-1] == pytest.approx(after - before)


def test_a_rounded_probability_agrees_with_its_verdict(visit, report):
    page = visit(report, "view=samples&q=Eve")
    page.get_by_label("firm(home)").first.click()
    expect(page.locator(".why").first).to_contain_text("just under 0.50, so no")
    expect(page.locator(".why").first).to_contain_text("works(Eve, home) (>0.99)")


def test_an_axiom_that_spoils_more_than_it_mends_is_said_to(visit, report):
    page = visit(report)
    section = page.locator("section", has=page.locator(".axioms"))
    expect(section.locator("h2")).to_have_text("What changes the most labels")
    row = section.locator("tbody tr").first
    expect(row.locator("td")).to_have_text(["works Range firm spoils more than it mends", "", "3", "1", "2", "−1"])
    expect(section.locator(".warning")).to_have_count(1)
    row.get_by_role("link", name="2").click()
    expect(page.get_by_role("status")).to_contain_text("2 labels spoiled by inference")
    expect(names(page)).to_have_text(["sample 5", "sample 6"])


def test_what_a_tuning_changed_is_put_down_to_it(visit, written):
    timid = [{"kind": "dog", "s0": 3, "s1": -1 + n / 400} for n in range(40)]
    timid += [{"kind": "cat", "s0": 3, "s1": -6, "s2": 2 + n / 400} for n in range(40)]
    program = pets()
    program.fit(timid, dev=timid)
    page = visit(written(program, timid[:2]))
    expect(page.locator(".axioms tbody td")).to_have_text(["the tuning", "", "2", "2", "0", "+2"])
    page.get_by_role("link", name="the tuning").click()
    page.get_by_label("dog, added by inference").first.click()
    assert program.predict(timid[:1])[0].why("dog").decision.probability > 0.995
    expect(page.locator(".why dd").nth(0)).to_have_text("0.27, so no")
    expect(page.locator(".why dd").nth(1)).to_have_text(">0.99, so yes")


def test_back_and_forward_walk_through_searches_filters_pages_and_explanations(visit, report):
    page = visit(report)
    field = page.get_by_label("Search the samples")
    actions = [
        page.get_by_role("button", name="Concept").click,
        page.get_by_role("link", name="Samples", exact=True).click,
        lambda: field.press_sequentially("Acme"),
        lambda: field.fill("sleeps"),
        lambda: page.get_by_label("Filter by concept").select_option("people"),
        page.get_by_label("Next page").first.click,
        page.get_by_label("people(Li)").nth(1).click,
        page.get_by_label("people(Bo)").first.click,
        lambda: page.keyboard.press("Escape"),
        page.get_by_role("button", name="Clear").click,
    ]
    seen = """async () => {
        await new Promise(afterLayout);
        const values = [...document.querySelectorAll("input, select")].map((each) => each.value);
        return [location.hash, document.querySelector("main").innerText, values];
    }"""
    steps = [page.evaluate(seen)]
    for action in actions:
        action()
        steps.append(page.evaluate(seen))
        assert steps[-1][1:] != steps[-2][1:]
    for step in reversed(steps[:-1]):
        page.go_back()
        assert page.evaluate(seen) == step
    for step in steps[1:]:
        page.go_forward()
        assert page.evaluate(seen) == step
    for step in (steps[1], steps[7]):
        assert visit(report, step[0].removeprefix("#")).evaluate(seen) == step


def test_back_returns_to_where_the_reader_was(visit, report):
    page = visit(report, "view=samples")
    turn = page.get_by_label("Next page").last
    expect(page.locator(".line")).to_have_count(25)
    turn.click()
    expect(names(page).first).to_be_in_viewport()
    page.go_back()
    expect(names(page).first).to_have_text("sample 0")
    expect(page.locator(".sample").last).to_be_in_viewport()


def test_an_address_finds_the_page_of_its_explanation_and_unfolds_its_label(visit, written, program):
    long = {"words": [f"{number:0100}" for number in range(40)], "people": [-3] * 39 + [3]}
    page = visit(written(program, [*[PLAIN] * 40, long]), "view=samples&sample=40&why=0")
    expect(page.locator(".why:visible")).to_be_in_viewport()
    expect(page.locator(".fact[aria-expanded=true]")).to_have_text("people")


def test_a_wrong_address_stays_text_and_says_what_is_not_there(visit, report):
    keys = ("q", "concept", "wrong", "changed", "axiom", "page", "sample", "why", "sort", "side", "scores")
    page = visit(report, urlencode({"view": "samples"} | dict.fromkeys(keys, MARKUP)))
    expect(page.get_by_role("status")).to_contain_text(f"0 labels of {MARKUP}")
    expect(page.locator("[name=concept] :checked")).to_have_text(f"{MARKUP} (not in this report)")
    assert page.locator("img").count() == 0
    for address in ("view=samples&page=-3&sample=0&why=99", "view=samples&page=%&sample=__proto__&why=length"):
        page.evaluate("address => location.hash = address", address)
        expect(names(page).first).to_have_text("sample 0")
        expect(page.locator(".why:visible")).to_have_count(0)
    page.evaluate("location.hash = 'view=constructor&sort=toString'")
    expect(page.locator(".scores tbody tr")).to_have_count(3)


TEXTS = [
    "A pause for the bus , as usual",
    "The US and Nixon 's aides didn 't meet",
    "U.S. envoys in New York do n't pay $160 , 000 or 5 %",
    "York is new to Nixon , at 0.5",
    "Zoë left São Paulo for Łódź Straße",
    "Путин в Москве ΟΔΟΣ",
    "我住在北京市 서울에서 がっこう",
    "مُحَمَّد किताब",
]
# Each query's samples, and what is highlighted in them.
SEARCHES = {
    "US": ([1, 2], "US U.S"),
    "u.s.": ([1, 2], "US U.S"),
    "Nixon": ([1, 3], "Nixon Nixon"),
    "Nixon's": ([1], "Nixon 's"),
    "nixon’s": ([1], "Nixon 's"),
    "didn't": ([1], "didn 't"),
    "don't": ([2], "do n't"),
    "new york": ([2, 3], "New York York new"),
    '"new york"': ([2], "New York"),
    "“new york” envoys": ([2], "envoys New York"),
    '"new yo': ([2], "New York"),
    '"york new"': ([], ""),
    "$160,000": ([2], "$160 , 000"),
    "5 %": ([2], "5 %"),
    "0.5": ([3], "0.5"),
    "us*": ([0, 1, 2], "usual US U.S"),
    "ause": ([], ""),
    '"Nix"': ([], ""),
    "zoe SAO lodz strasse": ([4], "Zoë São Łódź Straße"),
    "Zoe\u0308": ([4], "Zoë"),
    "путин οδός": ([5], "Путин ΟΔΟΣ"),
    "北京 서울": ([6], "北京 서울"),
    "京北": ([], ""),
    "かっこう": ([], ""),
    "محمد किताब": ([7], "مُحَمَّد किताब"),
    "(.*[": ([], ""),
}


def test_the_search_is_by_words(visit, written, program):
    samples = [{"words": text.split(), "people": [-3] * len(text.split())} for text in TEXTS]
    page = visit(written(program, [{"words": ["x"], "people": [-3]}] * 10 + samples), "view=samples")
    search = """async (query) => {
        const field = Object.assign(document.querySelector("[type=search]"), { value: query });
        field.dispatchEvent(new Event("input"));
        await new Promise(afterLayout);
        const numbers = [...document.querySelectorAll(".sample")].map((each) => each.ariaLabel.split(" ")[1] - 10);
        return [numbers, [...document.querySelectorAll(".text mark")].map((each) => each.textContent.trim()).join(" ")];
    }"""
    found = {query: tuple(page.evaluate(search, query)) for query in SEARCHES}
    assert found == SEARCHES
    assert page.evaluate(search, "Nix") == [[1, 3], "Nixon Nixon"]
    expect(page.get_by_role("status")).to_contain_text("finds words that begin with it")


def test_each_item_of_a_list_has_its_own_mark(visit, written, program):
    sample = {"words": ["Ann", "Bo", "Cy Young"], "people": [3, 2, 1]}
    page = visit(written(program, [sample]), "view=samples")
    marks, words = page.locator(".line .fact"), page.locator(".word")
    expect(marks).to_have_count(3)
    for mark, (first, last) in zip(marks.all(), [(0, 0), (1, 1), (2, 3)], strict=True):
        own, start, end = mark.bounding_box(), words.nth(first).bounding_box(), words.nth(last).bounding_box()
        assert (own["x"], own["x"] + own["width"]) == pytest.approx((start["x"], end["x"] + end["width"]), abs=1)
    marks.nth(1).click()
    expect(page.locator(".why h3")).to_have_text("Why people(Bo)?")


def test_a_phone_shows_precision_and_recall_and_has_room_for_fingers(visit, report):
    page = visit(report, width=340)
    too_small = """all => all.filter((each) => each.offsetParent && Math.min(each.offsetWidth, each.offsetHeight) < 32)
        .map((each) => each.outerHTML)"""
    pressable = page.locator("a, button, input, select")
    cells = page.locator(".scores tbody tr", has_text="works").locator("td:visible")
    expect(cells).to_have_text(["works", "33.32 false", "50.01 missed", "40.0", "+6.7"])
    page.get_by_role("button", name="without inference").click()
    expect(cells).to_have_text(["works", "25.03 false", "50.01 missed", "33.3", "+6.7"])
    assert pressable.evaluate_all(too_small) == []

    page.get_by_role("link", name="Samples", exact=True).click()
    page.get_by_label("firm(Acme)").click()
    expect(page.locator(".why").first).to_be_in_viewport()
    assert pressable.evaluate_all(too_small) == []
    boxes = [label.bounding_box() for label in page.locator(".sample").first.locator(".fact").all()]
    for place, box in enumerate(boxes):
        for other in boxes[:place]:
            axes = [("x", "width"), ("y", "height")]
            assert any(box[at] >= other[at] + other[size] or other[at] >= box[at] + box[size] for at, size in axes)
