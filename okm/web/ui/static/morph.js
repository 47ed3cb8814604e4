// Makes a page's elements like those of a newer copy, in place, so that focus, typing and playback go on.

// What the reader has opened, or is still waiting for, is theirs and not the server's.
const READERS_OWN = new Set(["open", "aria-expanded", "aria-busy", "tabindex"]);

// A form's field named "id" would hide the property.
const keyOf = (node) => node.getAttribute?.("id") ?? null;

// The children of an element with data-keep are left alone, unless it is the one asked for with `inside`.
export function morph(old, fresh, inside = false) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !READERS_OWN.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !READERS_OWN.has(name)) old.setAttribute(name, value);
  }
  if (inside || !old.hasAttribute("data-keep")) morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const spare = new Set(old.childNodes);
  const pairs = [...fresh.childNodes].map((wanted) => {
    for (const node of spare) {
      if (node.nodeName === wanted.nodeName && keyOf(node) === keyOf(wanted) && node.type === wanted.type) {
        spare.delete(node);
        return [node, wanted];
      }
    }
    return [wanted, null];
  });
  for (const node of spare) node.remove();
  // Moving an element would take its focus and restart its frame, so the others move round it.
  const fixed = pairs.find(([node]) => node.contains(document.activeElement))?.[0];
  let place = old.firstChild;
  for (const [node, wanted] of pairs) {
    if (node === place || node === fixed) place = node.nextSibling;
    else old.insertBefore(node, place);
    if (wanted) morph(node, wanted);
  }
}
