// Colours for one line of Python, which is near enough for other languages.

const KEYWORDS =
  "and as assert async await break class continue def elif else except finally for from if " +
  "import in is lambda not or pass raise return try while with yield None True False";

const TOKEN = new RegExp(
  [
    /(?<comment>#.*)/.source,
    /(?<string>"[^"]*"|'[^']*')/.source,
    `(?<keyword>\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b)`,
    /(?<literal>\b\d[\d.]*(?:e-?\d+)?)/.source,
    /(?<call>\b\w+(?=\())/.source,
  ].join("|"),
  "g",
);

function highlighted(text) {
  const parts = [];
  let end = 0;
  for (const match of text.slice(0, 500).matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(end, match.index), el(`span.${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return withAttributes(el("code.clip", parts, text.slice(end)), { title: text.trim() });
}
