// Entities as one tree of boxes, or as two with arrows between them. entities.js defines the words.
// Only open branches exist as elements, so the size of the ontology does not matter.
//
// A *branch* is a group's box with all that hangs from it. A group with several parents has a branch under each.

const OPEN_ROWS = 24; // levels are opened at first while a tree stays this short
const SIBLINGS = 20; // shown before "N more"

class EntityTrees {
  #model;
  #words;
  #toggleSelection;
  #tops; // the SiblingList of each tree
  #branches = new WeakMap(); // by list item
  #arrows = svg("svg", { class: "arrows", "aria-hidden": "true" });
  #selected = null; // a box
  #clicked = null; // of an entity's several boxes, the one that was clicked
  #hovered = null;

  /** `sides` has the roots of each tree. A click on a name calls `toggleSelection(number)`. */
  constructor(words, sides, toggleSelection) {
    this.#model = words.model;
    this.#words = words;
    this.#toggleSelection = toggleSelection;
    this.#tops = sides.map((roots) => this.#siblings(roots, this.#levelsToOpen(roots)));
    const trees = this.#tops.map(({ element }) => element);
    for (const tree of trees) tree.classList.add("tree");
    const listeners = {
      onkeydown: (event) => this.#steer(event),
      // Not pointerover, which also fires when opening details slides another box under a pointer at rest.
      onpointermove: ({ target }) => this.#hover(target.closest(".concept")),
      onpointerleave: () => this.#hover(null),
    };
    this.element = html("div", { class: `picture of-${trees.length}`, ...listeners }, trees, this.#arrows);
    const resized = new ResizeObserver(() => this.#drawArrows());
    for (const element of [this.element, ...trees]) resized.observe(element);
  }

  /** Open an entity's details and bring them into view. With no number, close the open ones. */
  select(number) {
    const clicked = this.#clicked;
    this.#clicked = null;
    if (clicked && numberOfBox(clicked) === number) {
      // Closing details further up must not move the box from under the pointer.
      const { top } = clicked.getBoundingClientRect();
      this.#showDetails(clicked);
      scrollBy(0, clicked.getBoundingClientRect().top - top);
    } else if (number == null) {
      this.#showDetails(null);
    } else {
      const box = this.#reveal(number);
      this.#showDetails(box);
      box.querySelector(".name").focus({ preventScroll: true });
      box.scrollIntoView({ block: box.offsetHeight < innerHeight ? "center" : "start" });
    }
  }

  #showDetails(box) {
    const old = this.#selected;
    old?.classList.remove("selected");
    old?.querySelector(".name").setAttribute("aria-expanded", "false");
    old?.querySelector(".details").remove();
    box?.classList.add("selected");
    box?.querySelector(".name").setAttribute("aria-expanded", "true");
    box?.append(this.#words.details(numberOfBox(box)));
    this.#selected = box;
    this.#hovered = null;
    this.#drawArrows();
  }

  /** Open the way down to an entity, and return its box. */
  #reveal(number) {
    const [root, ...below] = this.#model.pathTo(number);
    let branch = this.#tops.find(({ numbers }) => numbers.includes(root)).show(root);
    for (const step of below) branch = branch.unfold(true).show(step);
    return branch.boxOf(number);
  }

  #levelsToOpen(roots) {
    let level = roots.slice(0, SIBLINGS);
    let rows = level.length;
    for (let depth = 0; ; depth++) {
      level = level.flatMap((number) => this.#model.children(number).slice(0, SIBLINGS));
      rows += level.length;
      if (!level.length || rows > OPEN_ROWS) return depth;
    }
  }

  #siblings(numbers, levels) {
    return new SiblingList(numbers, (number) => this.#branch(number, levels));
  }

  /** A group's branch, with so many `levels` open below it. */
  #branch(leader, levels) {
    const { entities } = this.#model;
    const below = this.#model.children(leader);
    let children = null; // made when the branch first opens
    const isOpen = () => toggle.getAttribute("aria-expanded") === "true";
    const unfold = (open, deeper = 0) => {
      if (!below.length) return null;
      if (open && !children) {
        children = this.#siblings(below, deeper);
        item.append(children.element);
      }
      if (children) children.element.hidden = !open;
      toggle.setAttribute("aria-expanded", open);
      return children;
    };
    const toggle = html("button", {
      class: "toggle",
      "aria-label": `Kinds of ${entities[leader].title}`,
      onclick: () => unfold(!isOpen()),
    });

    // The leader's caption names its equivalents. One gets a box of its own, joined to the leader's, when it is needed.
    const boxes = new Map([[leader, this.#box(leader, below.length > 0 && toggle)]]);
    const group = html("div", { class: "group" }, boxes.get(leader));
    const boxOf = (member) => {
      if (!boxes.has(member)) boxes.set(member, group.appendChild(this.#box(member)));
      return boxes.get(member);
    };
    for (const member of this.#model.equivalents(leader)) if (entities[member].sensors.length) boxOf(member);

    const item = html("li", {}, group);
    const branch = { item, unfold, isOpen, boxOf };
    this.#branches.set(item, branch);
    unfold(levels > 0, levels - 1);
    return branch;
  }

  #box(number, toggle) {
    const entity = this.#model.entities[number];
    const onclick = () => {
      this.#clicked = box;
      const isOpenElsewhere = this.#selected && this.#selected !== box && numberOfBox(this.#selected) === number;
      if (isOpenElsewhere) this.select(number);
      else this.#toggleSelection(number);
      this.#clicked = null;
    };
    const name = html("button", { class: "name", "aria-expanded": "false", onclick }, entity.title);
    const captions = this.#words.captions(number);
    const head = html("div", { class: "head" }, toggle, name, captions, sensorChips(entity.sensors));
    const box = html("div", { class: "concept", "data-number": number, style: { "--hue": hueOf(entity.tone) } }, head);
    box.classList.toggle("predicted", entity.predicted);
    box.classList.toggle("unsatisfiable", !!entity.unsatisfiable);
    return box;
  }

  /** Up and down go through the names in view. Right opens a branch, and left closes it or goes to its parent. */
  #steer(event) {
    const { target, key } = event;
    if (key === "Escape" && this.#selected) {
      this.#selected.querySelector(".name").focus();
      this.#toggleSelection(numberOfBox(this.#selected));
    }
    if (!target.matches(".name") || !key.startsWith("Arrow") || event.altKey || event.metaKey) return; // Back, Forward
    event.preventDefault();
    const { item, unfold, isOpen } = this.#branches.get(target.closest("li"));
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (step) {
      const names = [...this.element.querySelectorAll(".name")].filter((name) => name.offsetParent);
      names[names.indexOf(target) + step]?.focus();
    } else if (key === "ArrowRight") unfold(true);
    else if (isOpen()) unfold(false);
    else item.parentElement.closest("li")?.querySelector(".name").focus();
  }

  #hover(box) {
    if (box === this.#hovered) return;
    this.#hovered = box;
    this.#drawArrows();
  }

  #drawArrows() {
    const inHand = this.#hovered ?? this.#selected;
    drawArrows(this.#arrows, this.element, this.#model.entities, inHand && numberOfBox(inHand));
  }
}

const numberOfBox = (box) => Number(box.dataset.number);

/** The first few of some branches, and a button for more. `makeBranch(number)` is called at most once for each. */
class SiblingList {
  #made = new Map();
  #makeBranch;

  constructor(numbers, makeBranch) {
    this.numbers = numbers;
    this.#makeBranch = makeBranch;
    const items = firstFew(numbers, SIBLINGS, (number) => this.#branch(number).item, "li");
    this.element = html("ul", {}, items);
  }

  /** Return a branch. One from far down the list goes just above "N more", so that those between need no drawing. */
  show(number) {
    const branch = this.#branch(number);
    if (!branch.item.parentElement) this.element.lastChild.before(branch.item);
    return branch;
  }

  #branch(number) {
    if (!this.#made.has(number)) this.#made.set(number, this.#makeBranch(number));
    return this.#made.get(number);
  }
}
