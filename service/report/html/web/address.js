// The view is kept in the address's fragment, so that reloading, sharing and Back all work.
// Anyone can write an address, so a page passes over what it does not know.

/** Tells equal names apart as "mul" and "mul#2". */
const numbered = (name, nth) => (nth > 0 || /#\d+$/.test(name) ? `${name}#${nth + 1}` : name);

function parseNumbered(text) {
  const [, name = text, ordinal = 1] = /^(.*)#(\d+)$/s.exec(text) ?? [];
  return { name, nth: ordinal - 1 };
}

class Address {
  // Browsers refuse a page that rewrites its history much more often, as a held key would.
  static PAUSE_MS = 350;

  constructor(onChange) {
    Object.assign(this, { onChange, writtenAt: -Infinity });
    this.read();
    addEventListener("hashchange", () => {
      this.read();
      onChange();
    });
  }

  read() {
    clearTimeout(this.timer);
    this.timer = this.gesture = null;
    this.params = new URLSearchParams(location.hash.slice(1));
  }

  get(name) {
    return this.params.get(name) ?? "";
  }

  getAll(name) {
    return this.params.getAll(name);
  }

  /**
   * Sets each of `changes` to a text or a list of texts; an empty one is left out. Changes in a row
   * with the same `gesture`, such as the letters of a search, are one step for Back.
   */
  go(changes, gesture = null) {
    const params = new URLSearchParams(this.params);
    for (const [name, values] of Object.entries(changes)) {
      params.delete(name);
      for (const value of [values].flat()) if (value) params.append(name, value);
    }
    params.sort();
    if (String(params) === String(this.params)) return;
    const goesOn = gesture !== null && gesture === this.gesture;
    if (!goesOn && this.timer) this.write("replaceState");
    Object.assign(this, { params, gesture });
    const wait = this.writtenAt + Address.PAUSE_MS - performance.now();
    if (goesOn && wait > 0) this.timer ??= setTimeout(() => this.write("replaceState"), wait);
    else this.write(goesOn ? "replaceState" : "pushState");
    this.onChange();
  }

  write(method) {
    clearTimeout(this.timer);
    Object.assign(this, { timer: null, writtenAt: performance.now() });
    const readable = String(this.params).replace(/%3A|%2F/g, decodeURIComponent);
    try {
      history[method](null, "", `#${readable}`);
    } catch {
      // A sandboxed frame, as in a notebook, has no address to keep. The page works without.
    }
  }
}
