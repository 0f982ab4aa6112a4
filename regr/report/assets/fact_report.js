// The report on decoded facts: a tile for each outcome, its facts with their reasons, and the ontology's picture.
//
// The address has the `outcome` that is listed, the search `q`, the `axiom` that a fact's reason must have, and the
// `page`. Under a *tuning*, a fact may also change because its confidence was replaced by a tuned probability.

const FACTS_A_PAGE = 50;
const MEANINGS = {
  dropped: "Proposed, but at odds with the ontology and with surer facts.",
  added: "Not proposed, or thought unlikely, but implied by the accepted facts.",
  unusable: "The ontology has no place for these.",
  kept: "Proposed, and in the graph.",
  rejected: "Thought unlikely, and not in the graph.",
};
const TUNED_MEANINGS = {
  ...MEANINGS,
  dropped: "Proposed, but unlikely after tuning, or at odds with the ontology and with surer facts.",
  added: "Not proposed, or thought unlikely, but likely after tuning, or implied by the accepted facts.",
};

function noteOf({ known, confidence, tuned, sample }) {
  const notes = [
    known && "known",
    confidence != null && `confidence ${probabilityText(confidence)}`,
    tuned != null && `tuned ${probabilityText(tuned)}`,
    sample != null && `sample ${sample}`,
  ];
  return notes.filter(Boolean).join(" · ");
}

const factTexts = (fact) => [fact.parts.join(" "), noteOf(fact), ...fact.axioms, ...fact.causes];

function decidedFactView(fact, terms, isTuned) {
  // The three parts are searched as one text, so that a phrase may run through them.
  const ranges = foundRanges(fact.parts.join(" "), terms);
  const starts = startsOf(fact.parts.map((part) => `${part} `));
  const [subject, predicate, object] = fact.parts.map((part, place) => withRanges(part, ranges, starts[place]));
  const lines = (texts, tag) =>
    texts.length > 0 && texts.map((text) => html("div", {}, html(tag, {}, highlighted(text, terms))));
  return html(
    "li",
    {},
    html(
      "p",
      { class: "triple" },
      html("b", {}, subject),
      html("span", { class: "muted" }, predicate),
      html("b", {}, object),
      html("span", { class: "note" }, highlighted(noteOf(fact), terms)),
    ),
    termsView([
      [isTuned ? "By" : "Axioms", lines(fact.axioms, "code")],
      ["Because", lines(fact.causes, "span")],
    ]),
  );
}

/** A tile for each outcome, and the list of the chosen one's facts. A search counts its finds in every outcome. */
function outcomeViews(outcomes, isTuned) {
  const everyFact = outcomes.flatMap(({ facts }) => facts);
  const index = new WordIndex(everyFact, factTexts);
  const pager = new Pager(FACTS_A_PAGE);
  const field = searchField("q", { "aria-label": "Find facts", placeholder: 'Words or "a phrase"' }, { page: null });
  const status = html("span", { role: "status" });
  const caption = html("p", { class: "note meaning" });
  const list = html("ul", { class: "decided" });
  const tiles = outcomes.map(({ name }) => {
    const onclick = () => address.go({ outcome: name, axiom: null, page: null });
    const parts = [html("span", { class: "name" }, name), html("span", { class: "figure" })];
    return html("button", { type: "button", class: "tile card", onclick }, parts);
  });
  const clear = () => {
    address.go({ q: null, axiom: null, page: null });
    field.focus();
  };

  let drawn = null;
  address.watch(list, ({ outcome, q, axiom, page }) => {
    const wanted = JSON.stringify([outcome, q, axiom, page]);
    if (wanted === drawn) return; // the graph has keys in the address too
    drawn = wanted;

    const { items, terms, note } = index.search(q);
    const found = new Set(items);
    const chosen = outcomes.find(({ name }) => name === outcome) ?? outcomes[0];
    outcomes.forEach(({ facts, count }, place) => {
      const foundCount = facts.filter((fact) => found.has(fact)).length;
      const share = [whole(foundCount), html("span", { class: "muted" }, ` of ${whole(count)}`)];
      fill(tiles[place].lastChild, terms.length ? share : whole(count));
      tiles[place].ariaPressed = String(outcomes[place] === chosen);
    });

    const facts = chosen.facts.filter((fact) => found.has(fact) && (!axiom || fact.axioms.includes(axiom)));
    const isFiltered = terms.length > 0 || !!axiom;
    const total = counted(chosen.count, `${chosen.name} fact`);
    fill(
      status,
      html("b", {}, isFiltered ? `${whole(facts.length)} of ${total}` : total),
      axiom && [", by ", html("code", {}, axiom)],
      isFiltered && [" ", linkButton("Clear", clear)],
      note && html("span", { class: "note" }, note),
    );
    const isCut = chosen.facts.length < chosen.count;
    const limit = ` The page has, and searches, the first ${whole(chosen.facts.length)}; regr decode writes all.`;
    fill(caption, (isTuned ? TUNED_MEANINGS : MEANINGS)[chosen.name], isCut && limit);
    const views = pager.show(facts, page).map((fact) => decidedFactView(fact, terms, isTuned));
    fill(list, views);
  });

  const card = html(
    "div",
    { class: "card" },
    html("div", { class: "controls", role: "search" }, field),
    html("div", { class: "bar" }, status, pager.top, caption),
    list,
    html("div", { class: "bar" }, pager.bottom),
  );
  return { tiles: html("div", { class: "tiles outcomes" }, tiles), card };
}

/** How many facts each axiom dropped. Each leads to those facts, in the `list`. */
function droppersView(axioms, list) {
  const row = ([axiom, count]) => {
    const onclick = () => {
      address.go({ outcome: "dropped", axiom, q: null, page: null });
      list.scrollIntoView();
    };
    const link = linkButton(html("code", {}, axiom), onclick);
    return html("tr", {}, html("td", {}, link), html("td", {}, whole(count)));
  };
  const rows = html("tbody", {}, firstFew(axioms, 5, row, "tr"));
  return html("div", { class: "card" }, html("table", { class: "axioms" }, rows));
}

function showFacts({ title, subtitle, outcomes, axioms, graph, isTuned }) {
  const present = outcomes.filter(({ count }) => count > 0);
  const sections = [];
  if (present.length) {
    const { tiles, card } = outcomeViews(present, isTuned);
    const facts = html("section", {}, html("h2", {}, "Facts"), tiles, card);
    const heading = html("h2", {}, isTuned ? "What dropped the most facts" : "Axioms that dropped the most facts");
    sections.push(axioms.length > 0 && html("section", {}, heading, droppersView(axioms, facts)), facts);
  }
  sections.push(html("section", {}, html("h2", {}, "Ontology"), html("div", { class: "card" }, graphView(graph))));
  const heading = html("div", {}, html("h1", {}, title), html("p", { class: "note" }, subtitle));
  fill(document.body, html("header", { class: "top" }, heading), html("main", {}, sections));
}

unpacked().then(showFacts);
