// Measures what is on a page against WCAG 2.2 AA, in both themes, and gives a list of faults.
(() => {
  const context = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminances = new Map();

  /** Of `colours` painted in turn. */
  function luminanceOf(colours) {
    const key = colours.join();
    if (!luminances.has(key)) {
      for (const colour of colours) {
        context.fillStyle = colour;
        context.fillRect(0, 0, 1, 1);
      }
      const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
      const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
      luminances.set(key, 0.2126 * r + 0.7152 * g + 0.0722 * b);
    }
    return luminances.get(key);
  }

  const layersOf = (e) =>
    e ? [...layersOf(e.parentElement), getComputedStyle(e).backgroundColor] : [];

  function contrastOf(colour, element) {
    const layers = layersOf(element);
    const pair = [luminanceOf(layers), luminanceOf([...layers, colour])];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  }

  const TARGETS = "button, select, label, summary, [type=search], [aria-selected], .frame";
  const faults = new Set();
  const visible = [...document.querySelectorAll("body *")].filter((e) => e.checkVisibility());
  const { dataset } = document.documentElement;
  for (const theme of ["dark", "light"]) {
    dataset.theme = theme;
    for (const e of visible) {
      const style = getComputedStyle(e);
      const check = (what, value, least) =>
        value < least && faults.add(`${theme} ${e.localName}.${e.className}: ${what} ${value}`);
      if ([...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) {
        check("contrast", contrastOf(style.color, e), 4.5);
        check("text size", Number.parseFloat(style.fontSize), 12);
      }
      if (e.matches("select, [type=search]"))
        check("contrast of border", contrastOf(style.borderColor, e.parentElement), 3);
      const { width, height } = e.getBoundingClientRect();
      if (e.matches(TARGETS)) check("target size", Math.min(width, height) + 0.05, 24);
    }
  }
  delete dataset.theme;
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) faults.add("the page scrolls sideways");
  return [...faults];
})();
