// A graph's record, with the indexes that drawing it needs.
//
// An *entity* is a class, a relation, a data property or an individual, and is called by its number. Equivalent ones
// form a *group*, whose *leader* has the group's place in the tree. *Linked text* is a list of strings and entities'
// numbers. A *source* is an axiom or a constraint, and its *verdict* says how far it is enforced.

/** What an entity has where its record says nothing. */
const BLANK_ENTITY = {
  labels: [],
  definition: "",
  tone: 0,
  tuples: false, // whether it holds of pairs or of other tuples
  predicted: false,
  sensors: [], // each is [property, class, "sensor" or "learner", inputs]
  parents: [], // leaders, and only a leader has any
  inferred: [], // the classes that only the reasoner finds it to be a kind of
  exclusive: false, // whether its children are disjoint
  rivals: [], // what it is disjoint with
  parts: [],
  arguments: [], // for each argument, the classes that it is given
  ends: null, // a property's domain and range, each {text, compound, origins}, or null if it may be anything
  equals: [], // the expressions that it is equivalent to, as linked texts
  types: [], // an individual's classes, as linked texts
  unsatisfiable: null, // why it can never hold: {parent, axioms}
  sources: [],
};

const isOneName = (text) => text.length === 1 && typeof text[0] === "number";

class GraphModel {
  #byKey = new Map();
  #namesakes = new Map(); // how many entities have each name

  constructor({ entities, sources, verdicts, overall }) {
    this.entities = entities.map((record, number) =>
      Object.assign(Object.create(BLANK_ENTITY), { number, name: record.title, leader: number }, record),
    );
    this.sources = sources;
    this.verdicts = verdicts;
    this.overall = overall;
    this.verdictOf = new Array(sources.length);
    for (const verdict of verdicts) for (const source of verdict.sources) this.verdictOf[source] = verdict;

    this.members = this.#inverted(({ leader }) => [leader]);
    this.children = this.#inverted(({ parents }) => parents);
    this.instances = this.#inverted(({ types }) => types.filter(isOneName).flat());
    this.usedBy = this.#inverted((entity) => new Set(entity.arguments.flat()));
    this.roots = this.numbersWhere(({ number, leader, parents }) => number === leader && !parents.length);
    this.homes = this.#homes();

    for (const { name } of this.entities) this.#namesakes.set(name, (this.#namesakes.get(name) ?? 0) + 1);
    // Backwards, so that a name or an IRI which several share leads to the first of them.
    for (const { number, name, iri } of this.entities.toReversed()) this.#byKey.set(name, number).set(iri, number);
    for (const { number } of this.entities) this.#byKey.set(this.keyOf(number), number);
  }

  numbersWhere(test) {
    return this.entities.filter(test).map(({ number }) => number);
  }

  /** What the address calls an entity. Unlike its number, that still holds when the ontology has grown. */
  keyOf(number) {
    const { name, sort, iri } = this.entities[number];
    return this.#namesakes.get(name) === 1 ? name : `${sort} ${iri}`;
  }

  /** The entity with this key, name or IRI, if there is one. */
  numberOf(key) {
    return this.#byKey.get(key);
  }

  /** The other members of an entity's group. */
  equivalents(number) {
    return this.members(this.entities[number].leader).filter((member) => member !== number);
  }

  /** The leaders from a root down to an entity's group. */
  pathTo(number) {
    const path = [this.entities[number].leader];
    while (this.homes.get(path.at(-1)) != null) path.push(this.homes.get(path.at(-1)));
    return path.reverse();
  }

  /** Given what each entity points to, return a function that gives what points to an entity. */
  #inverted(targetsOf) {
    const sources = new Map();
    for (const entity of this.entities) {
      for (const target of targetsOf(entity)) {
        if (!sources.has(target)) sources.set(target, []);
        sources.get(target).push(entity.number);
      }
    }
    return (number) => sources.get(number) ?? [];
  }

  /** For each leader, the parent under which it is nearest to a root. A root has null. */
  #homes() {
    const homes = new Map(this.roots.map((root) => [root, null]));
    for (const parent of homes.keys()) {
      // The map grows meanwhile, so this goes breadth first.
      for (const child of this.children(parent)) if (!homes.has(child)) homes.set(child, parent);
    }
    return homes;
  }
}
