// The report's frame: its views, of which the address's `view` is open, and the keys.

function showReport(report) {
  report.samples = report.samples.map((text, number) => Object.assign(JSON.parse(text), { number }));
  report.tallies = talliesOf(report);

  const hasSamples = report.samples.length > 0;
  const graphCard = () => {
    const picture = graphView(report.graph, (concept) => conceptTerms(report, concept));
    return html("div", { class: "card" }, picture);
  };
  const pages = [
    (hasSamples || report.history.length > 0) && {
      name: "overview",
      title: "Overview",
      make: () => ({ view: overviewView(report) }),
    },
    hasSamples && { name: "samples", title: "Samples", make: () => browserView(report) },
    { name: "graph", title: "Graph", make: () => ({ view: graphCard() }) },
  ].filter(Boolean);
  for (const page of pages) page.link = html("a", { href: hashOf({ view: page.name }) }, page.title);

  const main = html("main");
  let current;
  address.watch(main, (state) => {
    const page = pages.find(({ name }) => name === state.view) ?? pages[0];
    page.link.href = hashOf({ ...state, view: page.name }); // so that coming back finds the same filters
    if (page === current) return;
    current = page;
    page.made ??= page.make();
    for (const { link } of pages) link.ariaCurrent = link === page.link ? "page" : null;
    fill(main, page.made.view);
    scrollTo(0, 0);
  });

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=search], select")) return;
    if (event.key === "/") {
      event.preventDefault();
      if (current === pages[0] && hasSamples) address.open(stateOfHash(pages[1].link.hash));
      main.querySelector("input[type=search]")?.select();
    } else if (event.key === "j") current.made.step?.(1);
    else if (event.key === "k") current.made.step?.(-1);
  });
  const heading = html("div", {}, html("h1", {}, report.title), html("p", { class: "note" }, report.subtitle));
  const links = pages.map(({ link }) => link);
  const menu = pages.length > 1 && html("nav", { "aria-label": "Views" }, links);
  fill(document.body, html("header", { class: "top" }, heading, menu), main);
}

/** What the samples say of a concept of the graph, as [term, value] pairs for its details. */
function conceptTerms({ columns, tallies }, concept) {
  const number = columns.findIndex((column) => column.concept === concept && column.decided);
  if (number < 0) return [];
  const { name, raw, decoded } = columns[number];
  const { shown, holds, changed } = tallies.columns[number];
  const labels = `${whole(holds)} predicted, ${whole(changed)} changed by inference`;
  return [
    ["F1", raw && `${ratioText("f1", raw)} without inference, ${ratioText("f1", decoded)} with`],
    ["Mistakes", decoded && ratioLinks(name, decoded)],
    ["Samples", shown && samplesLink({ concept: name }, labels)],
  ];
}

unpacked().then(showReport);
