// The concept graph: classes as a tree on one side, relations on the other, and arrows between them.
// Only open branches exist as elements, so the size of the ontology does not matter.

const OPEN_ROWS = 24; // levels are opened at first while a tree stays this short
const SIBLINGS = 20; // shown before "N more"

/** `extras(number)` gives further [term, value] pairs for a concept's details. */
function graphView({ concepts, axioms }, extras = () => []) {
  const { roots, children, homes } = forestOf(concepts);
  const branches = new WeakMap();
  const sides = [false, true].map((tuples) => roots.filter((root) => concepts[root].tuples === tuples));
  const trees = sides.map((side) => html("ul", { class: "tree" }, siblings(side, [], openLevels(side))));
  const arrows = svg("svg", { class: "arrows", "aria-hidden": "true" });
  const columns = trees.filter((_, side) => sides[side].length);
  const picture = html("div", { class: `picture of-${columns.length}`, onkeydown: steer }, columns, arrows);
  picture.classList.toggle("small", concepts.length <= OPEN_ROWS);
  let hovered = null;

  function openLevels(level) {
    for (let depth = 0, rows = Math.min(level.length, SIBLINGS); ; depth++) {
      level = level.flatMap((number) => children[number].slice(0, SIBLINGS));
      if (!level.length || (rows += level.length) > OPEN_ROWS) return depth;
    }
  }

  function siblings(numbers, path, levels) {
    return firstFew(numbers, SIBLINGS, (number) => branch(number, path, levels), "li");
  }

  function branch(number, path, levels) {
    const concept = concepts[number];
    const below = children[number].filter((child) => !path.includes(child)); // equivalent classes form cycles
    const list = html("ul", { hidden: true });
    const unfold = (open, deeper = 0) => {
      if (open && !list.children.length) fill(list, siblings(below, [...path, number], deeper));
      list.hidden = !open || !below.length;
      toggle.setAttribute("aria-expanded", open);
    };
    const toggle = html("button", {
      class: "toggle",
      "aria-label": `Kinds of ${concept.name}`,
      hidden: !below.length,
      onclick: () => unfold(list.hidden),
    });
    const name = html("button", { class: "name", "aria-expanded": "false", onclick: () => select(box) }, concept.name);
    const box = html(
      "div",
      { class: "concept", "data-number": number, style: { "--hue": hueOf(concept.tone) } },
      html("div", { class: "head" }, toggle, name, captions(concept, below), sensorChips(concept.sensors)),
    );
    box.classList.toggle("predicted", concept.predicted);
    const item = html("li", {}, box, list);
    branches.set(item, { number, path, list, unfold, name, box });
    unfold(levels > 0, levels - 1);
    return item;
  }

  function captions(concept, below) {
    const names = (numbers) => numbers.map((number) => concepts[number].name);
    const ends = concept.arguments;
    const signature =
      concept.relation && ends.length
        ? ends.map((end) => concepts[end]?.name ?? "anything").join(" → ")
        : ends.length && `of ${names(ends).join(", ")}`;
    return [
      signature,
      concept.parts.length && `contains ${names(concept.parts).join(", ")}`,
      concept.rivals.length && `not ${names(concept.rivals).join(", ")}`,
      below.length && counted(below.length, concept.exclusive ? "disjoint kind" : "kind"),
    ].map((text) => !!text && html("span", { class: "caption" }, text));
  }

  function select(box) {
    const again = box.classList.contains("selected");
    for (const old of picture.querySelectorAll(".selected")) {
      old.classList.remove("selected");
      old.querySelector(".name").setAttribute("aria-expanded", "false");
      old.querySelector(".terms").remove();
    }
    if (!again) {
      box.classList.add("selected");
      box.querySelector(".name").setAttribute("aria-expanded", "true");
      box.append(details(Number(box.dataset.number)));
    }
    redraw();
  }

  function details(number) {
    const concept = concepts[number];
    const links = (numbers) =>
      numbers.length &&
      html(
        "span",
        { class: "links" },
        firstFew(numbers, 8, (other) => conceptLink(other)),
      );
    const lines = (items) =>
      items.length &&
      html(
        "div",
        { class: "lines" },
        firstFew(items, 8, (item) => html("p", {}, html("code", {}, item)), "p"),
      );
    const relations = [...concepts.keys()].filter((other) => concepts[other].arguments.includes(number));
    const sensors = concept.sensors.map(([property, name, , inputs]) => `${property} = ${name}(${inputs.join(", ")})`);
    return termsView([
      ["IRI", html("code", {}, concept.iri)],
      ["Labels", concept.labels.join(", ")],
      ["Kind of", links(concept.parents)],
      ["Arguments", links([...new Set(concept.arguments)].filter((end) => end != null))],
      ["Relations", links(relations)],
      ["Sensors", lines(sensors)],
      ["Axioms", lines(concept.axioms.map((axiom) => axioms[axiom]))],
      ...extras(number),
    ]);
  }

  const conceptLink = (number) => linkButton(concepts[number].name, () => reveal(number));

  /** Open the way down to a concept, and select it. */
  function reveal(number) {
    const way = [number];
    while (homes[way[0]] != null) way.unshift(homes[way[0]]);
    let list = trees[Number(concepts[way[0]].tuples)];
    let found;
    for (const step of way) {
      found?.unfold(true);
      const find = () => [...list.children].map((item) => branches.get(item)).find((each) => each?.number === step);
      while (!(found = find())) list.querySelector(":scope > .more button").click();
      list = found.list;
    }
    if (!found.box.classList.contains("selected")) select(found.box);
    found.name.focus({ preventScroll: true });
    found.box.scrollIntoView({ block: "center" });
  }

  function steer(event) {
    const here = event.target.matches(".name") && branches.get(event.target.closest("li"));
    if (!here || !event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    const names = [...picture.querySelectorAll(".name")].filter((name) => name.offsetParent);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) names[names.indexOf(here.name) + step]?.focus();
    else if (event.key === "ArrowRight" || !here.list.hidden) here.unfold(event.key === "ArrowRight");
    else branches.get(here.box.parentElement.parentElement.closest("li"))?.name.focus();
  }

  function redraw() {
    const inHand = hovered ?? picture.querySelector(".selected");
    drawArrows(arrows, picture, concepts, inHand && Number(inHand.dataset.number));
  }

  function finder() {
    const texts = concepts.map(({ name, iri, labels }) =>
      [name, iri.split(/[#/]/).at(-1), ...labels].join(" ").toLowerCase(),
    );
    const results = html("p", { class: "links", role: "status" });
    const oninput = ({ target }) => {
      const matches = matcher(target.value);
      const found = matches.terms.length ? [...texts.keys()].filter((number) => matches(texts[number])) : [];
      found.sort((a, b) => concepts[a].name.length - concepts[b].name.length);
      fill(
        results,
        firstFew(found, 10, (number) => conceptLink(number)),
        matches.terms.length > 0 && !found.length && "No such concept.",
      );
    };
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or the key would go on to press the name that gets the focus
      results.querySelector("button")?.click();
    };
    const title = `Find one of ${counted(concepts.length, "concept")}`;
    const input = html("input", { type: "search", placeholder: title, "aria-label": title, oninput, onkeydown });
    return html("div", { class: "finder" }, input, results);
  }

  const hover = (box) => box !== hovered && ((hovered = box), redraw());
  picture.addEventListener("pointerover", ({ target }) => hover(target.closest(".concept")));
  picture.addEventListener("pointerleave", () => hover(null));
  const resized = new ResizeObserver(redraw);
  for (const element of [picture, ...columns]) resized.observe(element);
  return html("div", { class: "graph" }, concepts.length > OPEN_ROWS && finder(), picture, graphLegend(concepts));
}

/** Each concept's children, and the parent under which it is nearest to a root. */
function forestOf(concepts) {
  const children = concepts.map(() => []);
  concepts.forEach(({ parents }, number) => parents.forEach((parent) => children[parent].push(number)));
  const homes = [];
  const roots = [];
  const numbers = [...concepts.keys()];
  // What no parentless concept leads to lies in or below a cycle, and one member stands in for a root.
  const inCycle = (number) => {
    for (const seen = new Set(); !seen.has(number); number = concepts[number].parents[0]) seen.add(number);
    return number;
  };
  const spread = (tops) => {
    const reached = [...tops];
    for (const top of tops) (roots.push(top), (homes[top] = null));
    for (const number of reached) {
      for (const child of children[number])
        if (homes[child] === undefined) (reached.push(child), (homes[child] = number));
    }
  };
  spread(numbers.filter((number) => !concepts[number].parents.length));
  for (const number of numbers) if (homes[number] === undefined) spread([inCycle(number)]);
  roots.sort((a, b) => concepts[b].parts.length - concepts[a].parts.length); // a whole above its parts
  return { roots, children, homes };
}

function sensorChips(sensors) {
  const properties = Map.groupBy(sensors, ([property]) => property);
  const chip = ([property, assigned]) =>
    html(
      "span",
      { class: "property" },
      html("b", {}, property),
      assigned.map(([, name, role, inputs]) =>
        html(
          "span",
          { class: role, title: `${name}(${inputs.join(", ")})` },
          name.replace(/(?<=.)(Sensor|Learner)$/, ""),
        ),
      ),
    );
  return sensors.length > 0 && html("span", { class: "sensors" }, firstFew([...properties], 16, chip));
}

function graphLegend(concepts) {
  const key = (role) => html("span", { class: role }, role);
  return html(
    "p",
    { class: "note legend" },
    concepts.some(({ sensors }) => sensors.length) &&
      html(
        "span",
        { class: "sensors" },
        html("span", { class: "property" }, html("b", {}, "property"), ["sensor", "learner"].map(key)),
      ),
    html("span", {}, "Each concept hangs from what it is a kind of. Click a name for its axioms."),
  );
}
