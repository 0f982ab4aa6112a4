"""The report on decoded facts, in Chromium."""

import pytest
from typer.testing import CliRunner

import regr
from regr.cli import app
from regr.data.writing import write_table
from regr.errors import InputError
from tests.facts.conftest import PEOPLE

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)  # for a busy machine

MARKUP = "</script><img src=x onerror=alert(2)>"
TITLES = ["subject", "predicate", "object", "confidence"]


@pytest.fixture
def reported(tmp_path):
    (tmp_path / "people.omn").write_text(PEOPLE)

    def reported(facts, *options):
        write_table(tmp_path / "f.csv", TITLES, facts)
        files = [str(tmp_path / name) for name in ("people.omn", "f.csv", "report.html")]
        CliRunner().invoke(app, ["report", *files[:2], "--output", files[2], *options], catch_exceptions=False)
        return tmp_path / "report.html"

    return reported


def test_it_lists_each_outcome_with_its_reasons_and_names_stay_text(visit, reported):
    facts = [(MARKUP, "bornIn", "Rome", 0.9), (MARKUP, "bornIn", "Oslo", 0.6), ("Bob", "worksFor", "Rome", 0.7)]
    page = visit(reported(facts))
    expect(page.locator(".tile")).to_have_text(["dropped2", "added2", "kept1"])
    expect(page.locator(".decided > li")).to_have_count(2)
    page.get_by_role("button", name="Functional: bornIn").click()
    expect(page.locator(".decided > li")).to_contain_text([f"{MARKUP} bornIn Rome"])
    expect(page.locator(".decided > li")).to_have_count(1)
    page.go_back()
    expect(page.locator(".decided > li")).to_have_count(2)


def test_it_is_searched_by_words_and_keeps_its_view_in_the_address(visit, reported):
    facts = [(f"p{number}", "bornIn", "Austin", 0.9) for number in range(60)]
    path = reported([*facts, ("José", "bornIn", "the US", 0.999), ("José", "bornIn", "Russia", 0.6)])
    page = visit(path, width=340)
    triples, status = page.locator(".triple"), page.locator(".bar [role=status]")
    page.get_by_role("button", name="kept").click()
    page.get_by_label("Next page").first.click()
    expect(triples).to_have_count(11)
    page.get_by_label("Find facts").fill("us")
    expect(triples).to_have_text("JosébornInthe USconfidence >0.99")
    expect(page.locator(".tile")).to_have_text(["dropped1 of 1", "added2 of 63", "kept1 of 61"])
    page.get_by_label("Find facts").fill('"jose bornin"')
    expect(triples.locator("mark")).to_have_text(["José", "bornIn"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 340

    pasted = visit(path, page.url.partition("#")[2])
    expect(pasted.locator(".bar [role=status]")).to_contain_text("1 of 61 kept facts")
    for count in (1, 11, 50):
        page.go_back()
        expect(triples).to_have_count(count)
    page.go_back()
    expect(status).to_have_text("1 dropped fact")


def test_a_tuning_is_applied_as_by_decode(visit, reported, tmp_path):
    gold = [(f"p{number}", "bornIn", f"t{number}") for number in range(40)]
    timid = [(*fact, 0.3) for fact in gold]
    overbold = [(f"p{number}", "worksFor", f"f{number}", 0.7) for number in range(40)]
    write_table(tmp_path / "dev.csv", TITLES, timid + overbold)
    write_table(tmp_path / "gold.csv", TITLES[:3], [*gold, ("p0", "worksFor", "f0")])
    ontology, tuning = tmp_path / "people.omn", tmp_path / "tuned"
    regr.tune_facts(ontology, tmp_path / "dev.csv", tmp_path / "gold.csv").save(tuning)

    page = visit(reported([("Ada", "bornIn", "Rome", 0.3), ("Ada", "worksFor", "Acme", 0.7)], "--tuned", str(tuning)))
    _, probability, *_ = regr.decode_facts(ontology, tmp_path / "f.csv", tuned=tuning).columns()["tuned"].cells()
    expect(page.locator(".triple")).to_have_text(f"AdaworksForAcmeconfidence 0.70 · tuned {probability:.2f}")
    expect(page.locator("h2").first).to_have_text("What dropped the most facts")
    expect(page.locator(".meaning")).to_contain_text("unlikely after tuning")
    with pytest.raises(InputError, match=r"--tuned.* go with an ontology and a file of facts"):
        CliRunner().invoke(app, ["report", str(ontology), "--tuned", str(tuning)], catch_exceptions=False)
