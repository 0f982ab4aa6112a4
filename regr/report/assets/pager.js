// A long list, a page at a time. The page's number is the address's `page`, counted from 1.

class Pager {
  #size;
  #resets;
  #page = 1;
  #count = 1;

  /** `resets` are the other keys that turning a page changes. `top` and `bottom` go around the list. */
  constructor(size, resets = {}) {
    this.#size = size;
    this.#resets = resets;
    this.top = this.#buttons();
    this.bottom = this.#buttons();
  }

  /** The number of the page that has the item at this place. */
  pageOf(place) {
    return Math.floor(place / this.#size) + 1;
  }

  /** Return the items of a page, or of the nearest one that there is. */
  show(items, page) {
    this.#count = Math.max(this.pageOf(items.length - 1), 1);
    this.#page = Math.min(Math.max(parseInt(page) || 1, 1), this.#count);
    for (const pager of [this.top, this.bottom]) {
      const [previous, numbers, next] = pager.children;
      pager.hidden = this.#count === 1;
      previous.ariaDisabled = String(this.#page === 1);
      next.ariaDisabled = String(this.#page === this.#count);
      fill(numbers, `${whole(this.#page)} / ${whole(this.#count)}`);
    }
    return items.slice((this.#page - 1) * this.#size, this.#page * this.#size);
  }

  /** Go so many pages on, and return whether there is such a page. */
  turn(by) {
    const page = this.#page + by;
    if (page < 1 || page > this.#count) return false;
    address.go({ ...this.#resets, page: page > 1 && page });
    return true;
  }

  #buttons() {
    const button = (text, label, by) => {
      const onclick = () => {
        if (!this.turn(by)) return;
        const atTop = by > 0 ? this.top.lastChild : this.top.firstChild;
        atTop.focus({ preventScroll: true }); // a new page is read from its top
        atTop.scrollIntoView({ block: "nearest" });
      };
      return html("button", { class: "button", "aria-label": label, onclick }, text);
    };
    const parts = [button("‹", "Previous page", -1), html("span"), button("›", "Next page", 1)];
    return html("span", { class: "pager" }, parts);
  }
}
