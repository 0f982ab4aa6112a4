// The page's state, kept in the address after "#", so that Back, Forward and a pasted link restore a view.
//
// The *state* is an object of strings, such as {view: "samples", q: "Rome"}. A *step* is one entry of the history.
// A control never redraws the page itself: it changes the address, and each view draws what the address says.

const TYPING_PAUSE = 2000; // milliseconds

class Address {
  #watchers = [];
  #scrolls = new Map(); // how far down each step was when the reader left it
  #step = null; // the present step's id
  #typed = null; // the key and the time of the last keystroke, if typing made the present step

  // A frame shares its history with the notebook around it, so there the state stays in memory.
  #hasHistory = location.href !== "about:srcdoc";

  constructor() {
    this.state = stateOfHash(location.hash);
    if (!this.#hasHistory) return;
    history.scrollRestoration = "manual"; // the browser would scroll before the view is drawn
    this.#record("replaceState");
    addEventListener("popstate", (event) => this.#arrive(event.state?.step));
  }

  /** Call `draw(state)` once `element` has been put in the page, and after each change while it is there. */
  watch(element, draw) {
    const watcher = () => element.isConnected && draw(this.state);
    queueMicrotask(() => {
      this.#watchers.push(watcher);
      watcher();
    });
  }

  /** Change some keys, as a new step. A key is removed by null, false or "". */
  go(changes) {
    this.open({ ...this.state, ...changes });
  }

  /** Go to a whole other state, as a new step. */
  open(state) {
    if (this.#change(state, "pushState")) this.endTyping();
  }

  /**
   * As `go`, for a key that is being typed. One search is one step, however many keystrokes it takes. Another search
   * begins when the text is replaced or cleared at a stroke, or when the reader has paused to look at what was found.
   */
  type(key, text, resets) {
    const before = this.state[key] ?? "";
    const isReplaced = before.length > 1 && text[0] !== before[0];
    const isSameSearch = key === this.#typed?.key && Date.now() - this.#typed.time < TYPING_PAUSE && !isReplaced;
    this.#change({ ...this.state, ...resets, [key]: text }, isSameSearch ? "replaceState" : "pushState");
    this.#typed = { key, time: Date.now() };
  }

  /** Make the next keystroke begin a new step, as it should after Enter or when the field is left. */
  endTyping() {
    this.#typed = null;
  }

  #change(state, method) {
    const hash = hashOf(state);
    if (hash === hashOf(this.state)) return false;
    this.state = stateOfHash(hash);
    if (this.#hasHistory) this.#record(method, hash);
    this.#draw();
    return true;
  }

  #record(method, hash) {
    this.#scrolls.set(this.#step, scrollY);
    this.#step = Math.random();
    history[method]({ step: this.#step }, "", hash);
  }

  /** Follow Back, Forward, a link or an edited address. The last two make a step that has no id yet. */
  #arrive(step) {
    this.state = stateOfHash(location.hash);
    this.endTyping();
    if (step == null) this.#record("replaceState");
    else {
      this.#scrolls.set(this.#step, scrollY);
      this.#step = step;
    }
    this.#draw();
    const top = this.#scrolls.get(step);
    if (step == null || top == null) return;
    scrollTo(0, top);
    afterLayout(() => step === this.#step && scrollTo(0, top)); // texts that were drawn anew had no height yet
  }

  #draw() {
    for (const watcher of this.#watchers) watcher();
  }
}

const stateOfHash = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));

/** The `href` of a link to a state. */
function hashOf(state) {
  const entries = Object.entries(state).filter(([, value]) => value === 0 || value);
  return `#${new URLSearchParams(entries)}`;
}

const address = new Address();

/** A search field whose text is the address's `key`. Typing also makes the changes in `resets`. */
function searchField(key, attributes, resets = {}) {
  const field = html("input", {
    type: "search",
    oninput: () => address.type(key, field.value, resets),
    onchange: () => address.endTyping(),
    ...attributes,
  });
  address.watch(field, (state) => {
    const text = state[key] ?? "";
    if (field.value !== text) field.value = text; // setting it would move the caret
  });
  return field;
}
