"""The report and the notebook pictures in Chromium. The `visit` fixture also holds each page to no network."""

from dataclasses import replace

import pytest

import regr
from regr import Concept
from tests.report.programs import PLAIN, SENTENCES, echo, employer, pets
from tests.support.employment import started

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)  # for a busy machine

MARKUP = '</script><script>alert(1)</script><img src=x onerror=alert(2)><!--"""&amp;'


@pytest.fixture(scope="module")
def text_report(written):
    program = employer()
    [epoch] = program.history
    figures = [(900, 30, 0.1, True), (20, 9, 0.625, True), (5, 12, 0.5, False)]
    program.model.history = [
        replace(epoch, number=number, loss=loss, dev_loss=dev_loss, dev_f1=f1, best=best)
        for number, (loss, dev_loss, f1, best) in enumerate(figures, 1)
    ]
    return written(program, [*SENTENCES, *[PLAIN] * 57])


@pytest.fixture(scope="module")
def table_report(written):
    rows = [{"id": "Rex", "kind": "dog", "s0": -1, "s1": 3, "s2": 1}, {"id": "Tom " * 40, "kind": "cat", "s0": 2}]
    return written(pets(), rows)


def test_the_overview_has_scores_axioms_and_curves_and_leads_to_samples(visit, text_report):
    page = visit(text_report)
    works = page.locator(".scores tr", has_text="works").locator("td")
    cells = ["works", "2", "50.0", "50.0", "50.0", "100.0", "50.0", "66.7", "0", "1", "", "+16.7", "1"]
    expect(works).to_have_text(cells, use_inner_text=True)
    expect(page.locator(".tile").last).to_contain_text("3 mended0 spoiled")
    expect(page.locator("figure").last).to_contain_text("Epoch 2, the one keptdev 62.50")
    page.locator(".plot").last.press("ArrowRight")
    expect(page.locator("figure").last).to_contain_text("Epoch 3dev 50.00")

    page.get_by_role("link", name="works Range firm").click()
    expect(page.locator(".sample .word")).to_have_text(["Ada", "at", "Acme"])
    page.go_back()
    page.get_by_role("button", name="Gold").click()
    expect(page.locator(".scores tbody td").first).to_have_text("people")


def test_a_measure_of_the_users_own_gets_a_curve(visit, written):
    program = employer()
    [epoch] = program.history
    program.model.history = [
        replace(epoch, number=number, dev_loss=1, dev_f1=0.5, dev_score=score) for number, score in [(1, -7), (2, -3)]
    ]
    page = visit(written(program))
    expect(page.locator("figure").last).to_contain_text("Epoch 2, the one keptdev -3.000")
    expect(page.locator("figure").last.locator("circle")).to_be_in_viewport()


def test_search_and_filters(visit, text_report):
    page = visit(text_report, "view=samples")
    status, names = page.get_by_role("status"), page.locator(".sample > header > :first-child")
    expect(names).to_have_count(25)
    page.get_by_label("Next page").first.click()
    expect(names.first).to_have_text("sample 25")

    page.get_by_label("Search the samples").fill("IBM  cy")
    expect(page.locator("mark")).to_have_text(["Cy", "ibm"])
    page.get_by_label("Filter by change").select_option(label="Changed by inference")
    expect(status).to_contain_text("0 of 60")
    page.get_by_label("Search the samples").fill("")
    expect(names).to_have_text(["sample 0"])

    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Filter by mistake").select_option(label="Any mistake")
    expect(names).to_have_text(["sample 2"])
    page.get_by_label("Filter by concept").select_option(label="people")  # that sample's people are right
    page.reload()
    expect(status).to_contain_text("0 of 60")
    page.get_by_label("Filter by mistake").select_option("")
    expect(status).to_contain_text("60 of 60")


def test_the_keyboard_alone_reaches_an_explanation(visit, text_report):
    page = visit(text_report)
    keys, focus = page.keyboard, page.locator(":focus")
    keys.press("/")
    keys.type("acme")
    keys.press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(focus.locator("h3")).to_have_text("Why firm(Acme)?")
    expect(focus).to_contain_text("0.38, so no")
    expect(focus).to_contain_text("works(Ada, Acme) (0.98) and works Range firm")
    expect(focus).to_contain_text("scores 2.50 less in log-odds, and changes 2 other decisions")
    for key in ("Tab", "Tab", "Enter"):
        keys.press(key)
    expect(focus.locator("h3")).to_have_text("Why works(Ada, Acme)?")
    keys.press("Escape")
    expect(focus).to_have_attribute("aria-label", "works(Ada, Acme)")

    page.goto(f"{text_report.as_uri()}#view=samples&page=2")
    expect(page.locator(".sample")).to_have_count(25)
    keys.type("jjkk")  # across the start of a page
    expect(focus).to_have_attribute("aria-label", "sample 24")


def test_an_arc_joins_its_words(visit, text_report):
    page = visit(text_report, "view=samples")
    first = page.locator(".sample").first
    arc = first.locator("g:not(.absent) path").bounding_box()
    ada, _, acme = (word.bounding_box() for word in first.locator(".word").all())
    assert ada["x"] < arc["x"] < ada["x"] + ada["width"]
    assert acme["x"] < arc["x"] + arc["width"] < acme["x"] + acme["width"]


def test_a_long_text_is_folded_to_what_is_sought(visit, written):
    people = [-3] * 80
    people[70] = 3
    sample = {"words": [f"{number:0100}" for number in range(80)], "people": people}
    page = visit(written(employer(), [sample]), "view=samples")
    expect(page.locator(".line")).to_have_count(10)
    expect(page.locator(".line .fact")).to_have_count(0)
    page.get_by_label("Filter by concept").select_option(label="people")
    expect(page.locator(".line .fact")).to_have_text("people")
    page.get_by_role("button", name="61 more lines").click()
    expect(page.locator(".line")).to_have_count(80)


def test_table_rows_answer_why_not(visit, table_report):
    page = visit(table_report, "view=samples")
    expect(page.locator(".rows thead th")).to_have_text(["Sample", "id", "s0", "s1", "s2", "Labels"])
    expect(page.locator(".chips").first.locator(".fact span")).to_have_text(["animal", "cat", "dog"])  # changes first
    page.get_by_label("cat, removed by inference").click()
    expect(page.locator(".why").first).to_contain_text("dog (0.95) and cat DisjointWith dog")
    page.get_by_label("cat, missed").click()
    expect(page.locator(".why").last).to_contain_text("scores 9.00 less in log-odds, and changes nothing else")


@pytest.mark.parametrize("report", ["text_report", "table_report"])
def test_nothing_overflows_a_narrow_screen(visit, request, report):
    page = visit(request.getfixturevalue(report), width=340)
    for view, opens in [("Overview", None), ("Samples", "button.fact"), ("Graph", ".name")]:
        page.get_by_role("link", name=view, exact=True).click()
        if opens:
            page.locator(opens).first.click()
        expect(page.locator("nav [aria-current]")).to_have_text(view)
        edges = page.locator("body *").evaluate_all("all => all.map(each => each.getBoundingClientRect().right)")
        assert max(edges) <= 340


def test_markup_in_words_fields_names_and_titles_stays_text(visit, written):
    program = pets((MARKUP, "<b>dog", "cat"), field=MARKUP)
    table = written(program, [{MARKUP: MARKUP, "kind": "cat", "s1": 3, "s0": -1}], title=MARKUP)
    text = written(employer(), [SENTENCES[0] | {"words": ["Ada", "at", MARKUP]}])
    for path, views in [(text, ["samples"]), (table, ["overview", "samples", "graph"])]:
        assert "alert(2)>" not in path.read_text(encoding="utf-8")
        page = visit(path)
        for view in views:
            page.goto(f"{path.as_uri()}#view={view}&q=<img")
            if view != "overview":
                page.locator("button.added, .concept.predicted .name").first.click()
            expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("img, body script").count() == 0
    assert page.title() == MARKUP


def test_an_entailed_axiom_shows_the_stated_ones(visit, written, tmp_path):
    eats = "ObjectSomeValuesFrom(:eats :{})".format
    stated = f"SubClassOf(:Cat {eats('Mouse')}) SubClassOf(:Mouse :Meat) SubClassOf({eats('Meat')} :Hunter)"
    (tmp_path / "cats.ofn").write_text(f"Prefix(:=<http://example.org/#>) Ontology({stated})")
    graph, row = regr.load_ontology(tmp_path / "cats.ofn"), Concept("row")
    for name in ("Cat", "Hunter"):
        echo(graph[name]["label"], row, name)
    samples = [{"Cat": 3, "Hunter": -1}]
    page = visit(written(started(graph, samples), samples), "view=samples")
    page.get_by_label("Hunter, added by inference").click()
    expect(page.locator(".why")).to_contain_text("Mouse SubClassOf Meat")


def test_notebook_pictures_fit_their_frames_and_fall_back_to_text(visit, tmp_path):
    program = employer()
    samples = [PLAIN, SENTENCES[0] | {"words": [MARKUP, "at", "Acme"]}]
    shown = [program.graph, program.predict(samples)[1], program.predict(samples, inference=False)[1]]
    (path := tmp_path / "notebook.html").write_text("".join(each._repr_html_() for each in shown), encoding="utf-8-sig")
    page = visit(path)
    graph, prediction, unchecked = (page.frame_locator("iframe").nth(place) for place in range(3))
    expect(graph.get_by_role("button", name="works", exact=True)).to_be_visible()
    prediction.get_by_label("firm(Acme), added by inference").click()
    expect(prediction.locator(".why")).to_contain_text(f"works({MARKUP[:20]}")
    unchecked.get_by_label("people(Acme)").click()
    expect(unchecked.locator(".why")).to_contain_text("Only a prediction with inference")
    height = prediction.locator(".framed").bounding_box()["height"]
    assert page.locator("iframe").nth(1).bounding_box()["height"] == pytest.approx(height, abs=2)
    expect(page.locator("pre")).to_have_count(0)
    assert "firm(Acme)  0.38  added by inference" in shown[1]._repr_html_().partition("<iframe")[0]
