// Highlights SPARQL. The reader types in a plain text area, which is clear, over a coloured copy of its text.

import { element } from "./server.js";

const TOKENS = new RegExp(
  Object.entries({
    comment: /#.*/,
    string: /"""[^]*?"""|'''[^]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/,
    iri: /<[^<>"{}|^`\\\s]*>/,
    variable: /[?$][\p{L}\d_]+/u,
    name: /(?:\p{L}[\p{L}\d_.-]*)?:(?:[\p{L}\d_%.-]*[\p{L}\d_%-])?/u,
    numeral: /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/,
    // Any other bare word in SPARQL is a keyword or a built-in function.
    keyword: /\p{L}[\p{L}\d_]*/u,
  })
    .map(([kind, pattern]) => `(?<${kind}>${pattern.source})`)
    .join("|"),
  "gu",
);
// Beyond this, colouring at each key would be felt.
const MOST_CHARACTERS = 50_000;

const area = document.querySelector(".editor textarea");
const copy = document.querySelector(".editor pre");

function highlight() {
  const [text, parts] = [area.value, document.createDocumentFragment()];
  let end = 0;
  for (const found of text.slice(0, MOST_CHARACTERS).matchAll(TOKENS)) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    parts.append(text.slice(end, found.index), element("span", kind, found[0]));
    end = found.index + found[0].length;
  }
  parts.append(text.slice(end), "\n\n");
  copy.replaceChildren(parts);
  area.rows = Math.min(Math.max(text.split("\n").length + 1, 10), 26);
  copy.scrollTo(area.scrollLeft, area.scrollTop);
}

// What is typed belongs to this entry of the browser's history, so it is still there after Back or a reload.
if (!history.state?.draft) history.replaceState({ draft: `query ${Date.now()}` }, "");
const { draft } = history.state;
area.value = sessionStorage.getItem(draft) ?? area.value;

area.addEventListener("input", highlight);
area.addEventListener("input", () => sessionStorage.setItem(draft, area.value));
area.addEventListener("scroll", () => copy.scrollTo(area.scrollLeft, area.scrollTop));
area.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) area.form.requestSubmit();
});
addEventListener("pageshow", highlight);
highlight();
area.parentElement.classList.add("coloured");
