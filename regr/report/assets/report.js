// The report's frame: its views, the address that says which one is open, and the keys.

function showReport(report) {
  const state = () => address.state;
  const go = (changes) => address.go(changes);
  report.samples = report.samples.map((text) => JSON.parse(text));
  report.tallies = talliesOf(report);

  const conceptTerms = (concept) => {
    const number = report.columns.findIndex((column) => column.concept === concept && column.decided);
    if (number < 0) return [];
    const [{ raw, decoded }, { shown, holds, changed }] = [report.columns[number], report.tallies.columns[number]];
    return [
      ["F1", raw && `${percent(raw.f1)} without inference, ${percent(decoded.f1)} with`],
      [
        "Samples",
        shown && samplesLink({ concept: number }, `${whole(holds)} predicted, ${whole(changed)} changed by inference`),
      ],
    ];
  };
  const hasSamples = report.samples.length > 0;
  const pages = [
    (hasSamples || report.history.length > 0) && {
      name: "overview",
      title: "Overview",
      make: () => ({ view: overviewView(report) }),
    },
    hasSamples && { name: "samples", title: "Samples", make: () => browserView(report, go) },
    {
      name: "graph",
      title: "Graph",
      make: () => ({ view: html("div", { class: "card" }, graphView(report.graph, conceptTerms)) }),
    },
  ].filter(Boolean);
  for (const page of pages) page.link = html("a", { href: hashOf({ view: page.name }) }, page.title);

  const main = html("main");
  let current;
  function update() {
    const page = pages.find(({ name }) => name === state().view) ?? pages[0];
    page.made ??= page.make();
    page.made.update?.(state());
    page.link.href = hashOf({ ...state(), view: page.name }); // so that coming back finds the same filters
    if (page === current) return;
    current = page;
    for (const { link } of pages) link.ariaCurrent = link === page.link ? "page" : null;
    fill(main, page.made.view);
    scrollTo(0, 0);
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=search], select")) return;
    if (event.key === "/") {
      event.preventDefault();
      if (current === pages[0] && hasSamples) go({ view: "samples" });
      main.querySelector("input[type=search]")?.select();
    } else if (event.key === "j" || event.key === "k") current.made.step?.(event.key === "j" ? 1 : -1);
  });
  const heading = html("div", {}, html("h1", {}, report.title), html("p", { class: "note" }, report.subtitle));
  const menu =
    pages.length > 1 &&
    html(
      "nav",
      { "aria-label": "Views" },
      pages.map(({ link }) => link),
    );
  fill(document.body, html("header", { class: "top" }, heading, menu), main);
  address.watch(main, update);
}

unpacked().then(showReport);
