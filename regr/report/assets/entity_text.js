// What is written of one entity: the captions in its box, and the details that open below them.
// entities.js defines the words.

const LISTED_NAMES = 8; // shown before "N more"
const PIECES_OF_AXIOM = 60; // one axiom may list thousands of individuals

/** The words for one graph. `open(number)` selects an entity, and `extras(number)` gives more [term, value] pairs. */
class EntityText {
  constructor(model, open, extras) {
    this.model = model;
    this.open = open;
    this.extras = extras;
  }

  link(number, text = this.model.entities[number].title) {
    return linkButton(text, () => this.open(number));
  }

  /** Links to entities, or false if there are none. */
  links(numbers) {
    const shown = firstFew(numbers, LISTED_NAMES, (number) => this.link(number));
    return numbers.length > 0 && html("span", { class: "links" }, shown);
  }

  /** Linked text as a line of code. The entity `here` is no link, since it would lead nowhere. */
  code(text, here) {
    const drawn = (piece) => {
      if (typeof piece === "string") return html("span", {}, piece);
      const name = this.#written(piece);
      return piece === here ? html("b", {}, name) : this.link(piece, name);
    };
    return html("code", { class: "linked" }, firstFew(text, PIECES_OF_AXIOM, drawn));
  }

  /** Linked texts, one to a line, or false if there are none. */
  lines(texts, here, limit = LISTED_NAMES) {
    const line = (text) => html("p", {}, this.code(text, here));
    return texts.length > 0 && html("div", { class: "lines" }, firstFew(texts, limit, line, "p"));
  }

  captions(number) {
    const { model } = this;
    const entity = model.entities[number];
    const kinds = model.children(number).length;
    const unenforced = entity.sources.filter((source) => model.verdictOf[source].status === "not enforced");
    const isIndividual = entity.sort === "individual";
    const caption = (text, kind = "") => !!text && html("span", { class: `caption ${kind}` }, text);
    return [
      caption(entity.unsatisfiable && "can never hold", "flag never"),
      caption(unenforced.length && `${counted(unenforced.length, "axiom")} not enforced`, "flag unenforced"),
      caption(this.#signature(entity)),
      caption(inBrief("type", this.#listItems(entity.types))),
      caption(inBrief(isIndividual ? "same as" : "equivalent to", this.#listItems(this.#equivalents(entity)))),
      caption(inBrief("contains", this.#titles(entity.parts), LISTED_NAMES)),
      caption(inBrief("not", this.#titles(entity.rivals))),
      caption(kinds && counted(kinds, entity.exclusive ? "disjoint kind" : "kind")),
    ];
  }

  details(number) {
    const { model } = this;
    const entity = model.entities[number];
    const users = model.usedBy(number);
    const isData = (user) => model.entities[user].sort === "data property";
    const sensors = entity.sensors.map(([property, name, , inputs]) => [`${property} = ${name}(${inputs.join(", ")})`]);
    const terms = termsView([
      ["Definition", entity.definition && html("span", { class: "definition" }, entity.definition)],
      [entity.sort === "individual" ? "Same as" : "Equivalent to", this.lines(this.#equivalents(entity), number)],
      ["Kind of", this.links(model.entities[entity.leader].parents)],
      ["Also a kind of, by reasoning", this.links(entity.inferred)],
      ["Types", this.lines(entity.types, number)],
      ...this.#argumentTerms(entity),
      ["Relations", this.links(users.filter((user) => !isData(user)))],
      ["Data properties", this.links(users.filter(isData))],
      ["Individuals", this.links(model.instances(number))],
      ["Sensors", this.lines(sensors)],
      ...this.extras(number),
      ["Axioms", entity.sources.length && verdictSections(this, entity.sources, number)],
      ["Labels", entity.labels.join(", ")],
      ["IRI", html("code", { class: "iri" }, entity.iri)],
    ]);
    return html("div", { class: "details" }, entity.unsatisfiable && whyNever(this, entity), terms);
  }

  #argumentTerms(entity) {
    if (!entity.ends) return [["Arguments", this.links([...new Set(entity.arguments.flat())])]];
    const described = (end) => {
      if (!end) return "None is stated.";
      const origins = end.origins.length > 0 && html("p", { class: "origin" }, "from", this.links(end.origins));
      return [this.lines([end.text]), origins];
    };
    const [domain, range] = entity.ends;
    return [
      ["Domain", described(domain)],
      ["Range", described(range)],
    ];
  }

  /** Text such as "(cat or dog) → person" for a property, and "of a, b, c" for a class of tuples. */
  #signature({ ends, sort, arguments: classes }) {
    if (!ends) return inBrief("of", this.#titles(classes.flat()), Infinity);
    const [domain, range] = ends;
    if (!domain && !range) return "";
    const written = (end, unbounded) => {
      if (!end) return unbounded;
      if (isOneName(end.text)) return this.model.entities[end.text[0]].title;
      return end.compound ? `(${this.#plain(end.text)})` : this.#plain(end.text);
    };
    return `${written(domain, "anything")} → ${written(range, sort === "relation" ? "anything" : "any value")}`;
  }

  /** The entities and the expressions that an entity is equivalent to, as linked texts. */
  #equivalents({ number, equals }) {
    return [...this.model.equivalents(number).map((member) => [member]), ...equals];
  }

  /** Linked texts as the items of a list. Without brackets, "a, b and c" would read as three items, not two. */
  #listItems(texts) {
    return texts.map((text) => {
      if (isOneName(text)) return this.model.entities[text[0]].title;
      return texts.length > 1 ? `(${this.#plain(text)})` : this.#plain(text);
    });
  }

  #titles(numbers) {
    return numbers.map((number) => this.model.entities[number].title);
  }

  #plain(text) {
    return text.map((piece) => (typeof piece === "string" ? piece : this.#written(piece))).join("");
  }

  #written(number) {
    const { quoted, title } = this.model.entities[number];
    return quoted ?? title;
  }
}

/** Text such as "not a, b, c and 2 more", or nothing if there are no names. */
function inBrief(lead, names, most = 3) {
  if (!names.length) return "";
  const rest = names.length > most ? ` and ${whole(names.length - most)} more` : "";
  return `${lead} ${names.slice(0, most).join(", ")}${rest}`;
}

/** A chip for each property that has sensors, with the short name of each. */
function sensorChips(sensors) {
  const assignment = ([, name, role, inputs]) => {
    const shortName = name.replace(/(?<=.)(Sensor|Learner)$/, "");
    return html("span", { class: role, title: `${name}(${inputs.join(", ")})` }, shortName);
  };
  const chip = ([property, assigned]) =>
    html("span", { class: "property" }, html("b", {}, property), assigned.map(assignment));
  const properties = Map.groupBy(sensors, ([property]) => property);
  return sensors.length > 0 && html("span", { class: "sensors" }, firstFew([...properties], 16, chip));
}
