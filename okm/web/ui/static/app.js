// What the pages' controls do, by their data- attributes.

import "./forms.js";
import { set } from "./live.js";
import { element, report, send, show } from "./server.js";

function on(type, selector, act) {
  document.addEventListener(type, (event) => {
    const found = event.target.closest?.(selector);
    if (found) Promise.resolve(act(found, event)).catch(report);
  });
}

on("click", "[data-set]", (button) => set(button.form, JSON.parse(button.dataset.set)));

on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());

on("click", "a[data-in-place]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = link.href;
  await show(await send(address));
  history.replaceState(null, "", address);
});

async function suggest(input) {
  const typed = input.value;
  // Of several values that are joined by |, the last is completed.
  const [, earlier, words] = typed.match(/^(.*\|)?(.*)$/);
  const asked = new URLSearchParams({ of: input.dataset.of || input.form.elements.field.value, words });
  const found = await (await send(`${input.dataset.suggest}?${asked}`)).json();
  if (input.value === typed) input.list.replaceChildren(...found.map(([id, name]) => new Option(name ?? "", (earlier ?? "") + id)));
}

on("input", "[data-suggest]", suggest);
on("focusin", "[data-suggest]", suggest);

// A notice goes when the thing that it is about has gone.
document.addEventListener("shown", () => {
  for (const notice of document.querySelectorAll("[data-belongs-to]")) {
    if (!document.getElementById(notice.dataset.belongsTo)) notice.remove();
  }
});

on("input", "[data-filters]", (input) => {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const entry of document.getElementById(input.dataset.filters).children) {
    entry.hidden = !words.every((word) => entry.textContent.toLowerCase().includes(word));
  }
});

// The inverse of the map's Web Mercator projection.
on("click", "[data-map]", (map, event) => {
  const [left, top, world] = map.dataset.map.split(" ").map(Number);
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
  const longitude = ((((left + x) / world) % 1) + 1) % 1 * 360 - 180;
  const latitude = (Math.atan(Math.sinh(Math.PI * (1 - (2 * (top + y)) / world))) * 180) / Math.PI;
  const point = { "context.latitude": latitude.toFixed(5), "context.longitude": longitude.toFixed(5) };
  set(map.closest("form"), { ...point, "context.place": "" });
});

// One stage is open at a time. It plays whichever form the page now gives it.
let playing = null;

function staged() {
  for (const button of document.querySelectorAll("[data-play]")) {
    button.ariaExpanded = String(button.getAttribute("aria-controls") === playing);
  }
  for (const stage of document.querySelectorAll("[data-stage]")) {
    const address = `${stage.dataset.stage}&start=1`;
    if (stage.id !== playing) stage.replaceChildren();
    else if (stage.firstChild?.getAttribute("src") !== address || stage.firstChild.title !== stage.dataset.title) {
      stage.replaceChildren(Object.assign(element("iframe", ""), { src: address, title: stage.dataset.title }));
    }
  }
}

on("click", "[data-play]", (button) => {
  const stage = button.getAttribute("aria-controls");
  playing = playing === stage ? null : stage;
  staged();
});

document.addEventListener("shown", staged);

addEventListener("message", ({ origin, data }) => {
  if (origin === location.origin && data === "ended") document.querySelector("[data-after-playing]")?.click();
});
