// Making elements. Names become text nodes and never markup; the security policy enforces that.

const byId = (id) => document.getElementById(id);

/** el("span.muted", "text", child). Children that are false, null or "" are left out. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, children);
}

function fill(element, children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** An element that may be cut short, and gives its whole text on hover. */
const clipped = (selector, text) => withAttributes(el(`${selector}.clip`, text), { title: text });

function button(selector, onClick, ...children) {
  const element = withAttributes(el(`button${selector}`, children), { type: "button" });
  element.addEventListener("click", onClick);
  return element;
}

/** A button that looks like a link, since it leads to another view. */
const link = (onClick, ...children) => button(".link", onClick, children);

/** A kernel's role or a change's kind, in its own colour. */
const badge = (kind, text = kind) => el(`span.badge.${kind}`, text);

/** A bar that fills `fraction` of its track. */
function meter(fraction) {
  const bar = el("i");
  bar.style.width = fraction > 0 ? `max(2px, ${100 * fraction}%)` : "0";
  return el("span.meter", bar);
}

/** The page's JSON element `id`, parsed. */
const readData = (id) => JSON.parse(byId(id)?.textContent ?? "null");

/** The entry of `map` for `key`, made if need be. Names are never keys of plain objects. */
function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** `make`, called again only when an argument is not the last one. */
function cached(make) {
  let last = null;
  return (...inputs) => {
    if (!last || inputs.some((input, i) => input !== last.inputs[i]))
      last = { inputs, result: make(...inputs) };
    return last.result;
  };
}

const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const largest = (items, measure) => items.reduce((most, item) => Math.max(most, measure(item)), 0);
const distinct = (items) => [...new Set(items)];
const indices = (length) => new Array(length).fill(0).map((_, index) => index);
const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
