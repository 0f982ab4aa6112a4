// The graph's frame: its notices, its tabs and its search. entities.js defines the words.
//
// In the address, `node` is the selected entity, `find` the search, `graph` the tab where nothing is selected, and
// `graphStatus` the status to which the list of axioms is narrowed.

const ENTITY_TABS = [
  { key: "", title: "Classes and relations", sorts: ["class", "relation"] },
  { key: "data", title: "Data properties", sorts: ["data property"] },
  { key: "individuals", title: "Individuals", sorts: ["individual"] },
];
const AXIOM_TAB = { key: "axioms", title: "Axioms", sorts: [] };

/** `extras(number)` gives further [term, value] pairs for a concept's details. */
function graphView(record, extras = () => []) {
  const model = new GraphModel(record);
  const words = new EntityText(model, open, extras);
  const tabs = graphTabs(model);
  const tabOf = (number) => tabs.find(({ sorts }) => sorts.includes(model.entities[number].sort));
  const content = html("div");
  const stray = html("p", { class: "notice doubt", hidden: true });
  const statuses = statusCounts(model, (status) => showTab(AXIOM_TAB.key, status === drawn.status ? null : status));
  let drawn = {}; // the tab, the selected entity and the status that the page shows

  function showTab(key, status = null) {
    address.go({ graph: key, graphStatus: status, node: null });
  }

  function open(number) {
    if (number === drawn.selected) drawn.tab.trees.select(number); // the address stays, but the box may be out of view
    else address.go({ node: model.keyOf(number), graph: null, graphStatus: null });
  }

  function toggleSelection(number) {
    if (number === drawn.selected) showTab(drawn.tab.key);
    else open(number);
  }

  function draw({ node, graph = "", graphStatus }) {
    const selected = model.numberOf(node);
    const chosenTab = tabs.find(({ key }) => key === graph) ?? tabs[0];
    const tab = selected == null ? chosenTab : tabOf(selected);
    const isAxiomList = tab.key === AXIOM_TAB.key;
    const isKnownStatus = model.verdicts.some((verdict) => verdict.status === graphStatus);
    const status = isAxiomList && isKnownStatus ? graphStatus : null;
    stray.hidden = !node || selected != null;
    stray.textContent = stray.hidden ? "" : `This graph has nothing called “${node}”.`;
    if (tab === drawn.tab && selected === drawn.selected && status === drawn.status) return;

    for (const { button } of tabs) button.setAttribute("aria-pressed", button === tab.button);
    for (const button of statuses.children) button.setAttribute("aria-pressed", button.dataset.status === status);
    if (isAxiomList) fill(content, axiomList(words, status));
    else {
      tab.trees ??= treesOfTab(words, tab, toggleSelection);
      if (tab !== drawn.tab) fill(content, tab.trees.element, tab.key === "" && graphLegend(model));
      tab.trees.select(selected);
    }
    drawn = { tab, selected, status };
  }

  for (const tab of tabs) {
    const count = html("span", { class: "count" }, whole(tab.count));
    tab.button = html("button", { onclick: () => showTab(tab.key) }, tab.title, " ", count);
  }
  const buttons = tabs.map(({ button }) => button);
  const tabBar = html("div", { class: "tabs", role: "group", "aria-label": "Parts of the graph" }, buttons);
  const isAllInView = model.entities.length <= OPEN_ROWS && tabs[0].count === model.entities.length;
  const view = html(
    "div",
    { class: "graph" },
    graphNotices(words),
    stray,
    html("div", { class: "graph-bar" }, tabBar, statuses),
    !isAllInView && entityFinder(words),
    content,
  );
  address.watch(view, draw);
  return view;
}

/** The tabs that have anything to show, each with its count. The first is always there. */
function graphTabs(model) {
  const sized = (tab) => ({ ...tab, count: model.numbersWhere(({ sort }) => tab.sorts.includes(sort)).length });
  const tabs = [...ENTITY_TABS.map(sized), { ...AXIOM_TAB, count: model.sources.length }];
  return tabs.filter(({ count }, place) => count > 0 || place === 0);
}

/** One tree of what holds of single things, and beside it one of what holds of pairs and other tuples. */
function treesOfTab(words, { sorts, count }, toggleSelection) {
  const { model } = words;
  const { entities } = model;
  const roots = model.roots.filter((root) => sorts.includes(entities[root].sort));
  const isLone = (root) => !model.children(root).length;
  if (roots.length > SIBLINGS) roots.sort((first, second) => isLone(first) - isLone(second)); // or they hide the trees
  roots.sort((first, second) => entities[second].parts.length - entities[first].parts.length); // wholes before parts

  const sides = [roots.filter((root) => !entities[root].tuples), roots.filter((root) => entities[root].tuples)];
  const trees = new EntityTrees(words, sides.filter((side) => side.length), toggleSelection);
  trees.element.classList.toggle("small", count <= OPEN_ROWS);
  return trees;
}

/** A search of all entities by title, name and labels. Enter opens the first that is found. */
function entityFinder(words) {
  const { entities } = words.model;
  const results = html("p", { class: "links", role: "status" });
  let texts = null; // made at the first search
  let drawnQuery = "";

  const result = ({ number, sort }) => html("span", {}, words.link(number), html("span", { class: "sort" }, sort));
  const draw = ({ find: query = "" }) => {
    if (query === drawnQuery) return;
    drawnQuery = query;
    if (!query.trim()) return fill(results);
    // The name GO_0005634 is usually written GO:0005634.
    texts ??= entities.map(({ title, name, labels }) => [title, name, name.replace("_", ":"), ...labels].join(" "));
    const matches = matcher(query);
    const found = entities.filter(({ number, iri }) => iri === query.trim() || matches(texts[number]));
    found.sort((first, second) => first.title.length - second.title.length); // the closest match is the shortest
    fill(results, found.length ? firstFew(found, 10, result) : "Nothing has such a name.");
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault(); // or the key would go on to press the name that gets the focus
    results.querySelector("button")?.click();
  };
  const title = `Find one of ${counted(entities.length, "name")}`;
  const field = searchField("find", { placeholder: title, "aria-label": title, onkeydown });
  address.watch(results, draw);
  return html("div", { class: "finder" }, field, results);
}

function graphLegend({ entities }) {
  const key = (role) => html("span", { class: role }, role);
  const chip = html("span", { class: "property" }, html("b", {}, "property"), key("sensor"), key("learner"));
  return html(
    "p",
    { class: "note legend" },
    entities.some(({ sensors }) => sensors.length) && html("span", { class: "sensors" }, chip),
    html("span", {}, "Each concept hangs from what it is a kind of. A name opens its axioms."),
  );
}
