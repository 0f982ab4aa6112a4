"""The report's graph in a browser."""

import re
from pathlib import Path

import pytest

import regr
from regr import Concept
from tests.report.programs import employer

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)  # for a busy machine

SHOP = Path(__file__).with_name("shop.omn")
MARKUP = "</script><img src=x onerror=alert(2)><b>&amp;"


@pytest.fixture(scope="module")
def shop(written):
    return written(regr.load_ontology(SHOP))


def name(page, title):
    return page.locator(".name").get_by_text(title, exact=True).first


def box(page, title):
    return name(page, title).locator("xpath=../..")


def term(page, title):
    """What the open details say under a title."""
    return page.locator(f'.selected dt:text-is("{title}") + dd')


def expect_selected(page, title):
    expect(page.locator(".selected .name")).to_have_text([title] if title else [])


def test_it_says_which_axioms_are_enforced_and_why_others_are_not(visit, shop):
    page = visit(shop)
    expect(box(page, "Everywhere")).to_contain_text("1 axiom not enforced")
    name(page, "Everywhere").click()
    expect(term(page, "Axioms")).to_contain_text("Not enforced (1), because it needs the top property")

    page.get_by_role("button", name="1 not enforced").click()
    expect(page.locator(".verdict code")).to_have_text(["Everywhere SubClassOf topObjectProperty only Brand"])
    page.get_by_role("button", name="Axioms").click()
    partly = page.locator('.verdict[data-status="partly enforced"]', has_text="price Range decimal")
    expect(partly).to_contain_text("because it binds the values in facts and in tables")
    page.locator('.verdict[data-status="enforced"]').get_by_role("button", name="Firm").first.click()
    expect_selected(page, "Firm")


def test_it_says_which_classes_can_never_hold_and_why(visit, shop):
    page = visit(shop)
    notice = page.locator(".graph > .never")
    expect(notice).to_contain_text("2 classes can never hold")
    notice.get_by_role("button", name="Voucher").click()
    reason = page.locator(".selected .notice")
    expect(reason).to_have_text("It is a kind of Gift, which can never hold.")
    reason.get_by_role("button", name="Gift").click()
    axioms = ["Gift DisjointWith Party", "sells Domain Party", "Gift SubClassOf sells some Drink"]
    expect(reason.locator("code")).to_have_text(axioms)
    expect(page.locator(".concept:has(.flag.never) .name")).to_have_text(["Gift", "Voucher"])


def test_it_names_the_conflict_in_an_inconsistent_ontology(visit, written, write):
    file = write(SHOP.read_text() + "Individual: acme_ltd Types: Child", "shop.omn")
    page = visit(written(regr.load_ontology(file)))
    notice = page.locator(".graph > .never")
    expect(notice).to_contain_text("The ontology is inconsistent")
    expect(notice).to_contain_text("acme_ltd Type Child")


def test_data_properties_and_individuals_can_be_found_and_opened(visit, shop):
    page = visit(shop)
    search = page.get_by_label("Find one of")
    search.fill("PRICE")
    expect(page.get_by_role("status").locator(".link")).to_have_text(["price", "netPrice"])
    search.press("Enter")
    expect(page.locator(".selected .caption").first).to_have_text("(Gift or Product) → decimal")
    term(page, "Domain").get_by_role("button", name="Product").click()
    expect(term(page, "Data properties").get_by_role("button")).to_have_text(["netPrice", "price"])

    page.get_by_role("button", name="Individuals").click()
    expect(page.locator(".head")).to_have_text(["acmetype Firmsame as acme_ltd", "colatype Drink"])
    search.fill("cola")
    search.press("Enter")
    expect(term(page, "Axioms")).to_contain_text("acme sells cola")
    expect(term(page, "Axioms")).to_contain_text("cola price 1.5")
    term(page, "Types").get_by_role("button", name="Drink").click()
    expect(term(page, "Individuals")).to_have_text("cola")


def test_an_individual_is_found_by_its_label_and_has_its_definition(visit, written, write):
    text = """Prefix(:=<http://example.org/#>) Ontology(ClassAssertion(:City :Q90)
        AnnotationAssertion(rdfs:label :Q90 "Paris"@en) AnnotationAssertion(rdfs:label :Q90 "París"@es)
        AnnotationAssertion(rdfs:label :Q90 "Parigi"@it) AnnotationAssertion(rdfs:comment :Q90 "On the Seine."))"""
    page = visit(written(regr.load_ontology(write(text))), "find=parigi")
    page.get_by_role("status").get_by_role("button", name="Paris").click()
    expect(term(page, "Definition")).to_have_text("On the Seine.")
    expect(term(page, "Axioms")).to_contain_text("Paris Type City")
    assert "node=Q90" in page.url


def test_each_relation_is_captioned_with_its_true_domain_and_range(visit, shop):
    captions = {
        "hasBrand": "(Firm or Product) → Brand",
        "hasLogo": "Drink → Brand",  # the inherited union says no more than Drink does
        "brandOf": "Brand → (Firm or Product)",
        "offers": "Party → Product",
        "retails": "Party → Product",
        "avoids": "(Person and (not Child)) → (hasBrand some Brand)",
        "knows": "Person → Person",
        "likes": "Person → anything",
    }
    page = visit(shop)
    for relation, caption in captions.items():
        page.goto(f"{shop.as_uri()}#node={relation}")
        expect_selected(page, relation)
        expect(page.locator(".selected .caption").first).to_have_text(caption)
    page.goto(f"{shop.as_uri()}#node=retails")
    expect(term(page, "Range").locator(".origin")).to_have_text("fromsells")

    page.goto(f"{shop.as_uri()}#node=Firm")
    name(page, "hasBrand").click()
    expect(page.locator(".arrows g:not(.dim)")).to_have_count(3)  # from each class of the union, and to the range


def test_equivalent_classes_are_equivalent_and_no_kinds_of_each_other(visit, shop):
    page = visit(shop, "node=Person")
    expect(term(page, "Equivalent to")).to_have_text("Human")
    expect(term(page, "Kind of")).to_have_text("Party")
    expect(box(page, "Human")).to_contain_text("equivalent to Person")
    expect(page.locator("li li", has=name(page, "Person")).locator("ul .name", has_text="Human")).to_have_count(0)
    page.goto(f"{shop.as_uri()}#node=Child")
    expect(term(page, "Kind of")).to_have_text(re.compile("^(Human|Person)$"))

    page.goto(f"{shop.as_uri()}#node=Seller")  # only the domain of `sells` makes every vendor a seller
    expect(term(page, "Equivalent to").locator("code")).to_have_text(["Vendor", "Party and (sells some Product)"])
    expect(box(page, "Seller")).to_contain_text("equivalent to Vendor, (Party and (sells some Product))")


def test_back_and_forward_walk_through_the_selection_and_an_address_restores_it(visit, shop):
    page = visit(shop)
    name(page, "Brand").click()
    term(page, "Relations").get_by_role("button", name="hasLogo").click()
    page.get_by_label("Find one of").press_sequentially("cola")
    page.keyboard.press("Enter")
    expect_selected(page, "cola")
    assert "node=cola" in page.url
    name(page, "cola").click()
    expect_selected(page, None)

    for title, query in [("cola", "cola"), ("hasLogo", "cola"), ("hasLogo", ""), ("Brand", ""), (None, "")]:
        page.go_back()
        expect_selected(page, title)
        expect(page.get_by_label("Find one of")).to_have_value(query)
    page.go_forward()
    expect_selected(page, "Brand")
    page.reload()
    expect_selected(page, "Brand")
    page.keyboard.press("Escape")
    expect_selected(page, None)

    page.goto(f"{shop.as_uri()}#node=http://example.org/shop%23Drink")
    expect_selected(page, "Drink")
    page.goto(f"{shop.as_uri()}#node=Gone")
    expect(page.locator(".graph")).to_contain_text("nothing called “Gone”")


def test_on_a_phone_all_is_large_enough_to_tap_and_nothing_overflows(visit, shop):
    page = visit(shop, width=340)
    measure = "all => all.map(each => ({text: each.textContent, ...each.getBoundingClientRect().toJSON()}))"
    for fragment, shown in [("node=Gift&find=a", ".details"), ("graph=axioms", ".all-axioms")]:
        page.goto(f"{shop.as_uri()}#{fragment}")
        expect(page.locator(shown)).to_be_visible()
        for selector, least in [(".graph :is(button, input):not(code *):visible", 44), ("code button:visible", 32)]:
            controls = page.locator(selector).evaluate_all(measure)
            assert controls
            assert [each["text"] for each in controls if min(each["width"], each["height"]) < least] == []
        assert max(each["right"] for each in page.locator(".graph *").evaluate_all(measure)) <= 340


def test_markup_in_names_definitions_literals_and_the_address_stays_text(visit, written, write):
    iri = "<http://example.org/%3Cimg%20src=x%3E>"
    text = f"""Prefix(:=<http://example.org/#>) Ontology(
        AnnotationAssertion(rdfs:label :A "{MARKUP}") AnnotationAssertion(rdfs:comment :A "{MARKUP}!")
        DisjointClasses(:A :B) SubClassOf(:A :B) ClassAssertion(:B {iri}) DataPropertyAssertion(:d {iri} "{MARKUP}"))"""
    path = written(regr.load_ontology(write(text)))
    page = visit(path)
    for fragment in ("node=A&find=<img", "graph=axioms", "node=<img src=x>", "node=<img src=x onerror=alert(3)>"):
        page.goto(f"{path.as_uri()}#{fragment}")
        expect(page.locator(".graph > :not(.never)", has_text="<img").first).to_be_visible()
        assert page.locator("img, body script").count() == 0


def test_a_large_graph_draws_only_what_is_open(visit, written):
    concepts = [Concept(f"c{number}") for number in range(3000)]
    for number, concept in enumerate(concepts[1:]):
        concept.is_a(concepts[number // 1000])
    page = visit(written(concepts[0]))
    page.get_by_label("Find one of 3,000 names").fill("c2999")
    page.keyboard.press("Enter")
    expect(page.locator(".selected")).to_contain_text("c2999 SubClassOf c2")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(":focus")).to_have_text("c2")
    assert page.locator(".concept").count() < 50


def test_the_graph_has_sensors_learners_and_arrows(visit, written):
    page = visit(written(employer()), "view=graph")
    expect(box(page, "people").locator(".property > *")).to_have_text(["label", "Module", "Label"])
    expect(box(page, "people").locator(".learner")).to_have_text("Module")
    expect(page.locator(".arrows g")).to_have_count(5)  # one containment, and two arguments of two relations


def test_a_notebook_has_the_same_graph_and_keeps_its_own_address(visit, write):
    page = visit(write("<meta charset=utf-8>" + regr.load_ontology(SHOP)._repr_html_(), "notebook.html"))
    before = page.url, page.evaluate("history.length")
    frame = page.frame_locator("iframe")
    frame.locator(".graph > .never").get_by_role("button", name="Gift").click()
    expect(frame.locator(".selected .notice")).to_contain_text("sells Domain Party")
    assert (page.url, page.evaluate("history.length")) == before
