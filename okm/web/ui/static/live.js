// A form[data-live] asks for its page again whenever it changes, and the page follows in place.
//
// The form's state is the values that the server last drew, with the reader's unanswered edits on top. Edits are kept
// by name and value, so they survive any redrawing of the controls.

import { report, send, show, toast } from "./server.js";

const edits = new Map();
let queue = Promise.resolve();
let waiting = false;

// Requests go one at a time, in the order in which they were made.
function enqueue(form, task) {
  form.ariaBusy = "true";
  const mine = (queue = queue
    .then(task)
    .catch(report)
    .then(() => {
      if (queue === mine) form.ariaBusy = null;
    }));
}

// Changes that pile up are sent as one.
function ask(form) {
  if (waiting) return;
  waiting = true;
  enqueue(form, () => {
    waiting = false;
    return redraw(form);
  });
}

// A button with a formaction writes. It acts on what the page shows as it is pressed, whatever is still on its way,
// and on the switches as they stand. Any other button only adds its value to the next request.
export function press(form, button) {
  const pressed = button?.name ? [[button.name, button.value]] : [];
  if (!button?.hasAttribute("formaction")) return pressed.length ? enqueue(form, () => redraw(form, pressed)) : ask(form);
  const action = button.getAttribute("formaction");
  const body = new URLSearchParams([...pairsOf(drawnValues(form)), ...pressed]);
  enqueue(form, async () => {
    const { said, add } = await (await send(action, { method: "POST", body })).json();
    toast(said);
    await redraw(form, Object.entries(add));
  });
}

async function redraw(form, added = []) {
  const sent = new Map(edits);
  const given = new URLSearchParams([...pairsOf(new Map([...drawnValues(form), ...sent])), ...added]);
  const address = form.getAttribute("action");
  try {
    if (form.getAttribute("method") === "post") {
      await show(await send(address, { method: "POST", body: given }));
      if (form.dataset.address) history.replaceState(null, "", form.dataset.address);
    } else {
      await show(await send(`${address}?${given}`));
      history.replaceState(null, "", `${address}?${given}`);
    }
  } finally {
    // After a failure this takes the controls back, so that they agree with the rest of the page.
    for (const [name, values] of sent) if (edits.get(name) === values) edits.delete(name);
    setControls(form, new Map([...drawnValues(form), ...edits]));
  }
}

const controlsOf = (form) => form.querySelectorAll("input[name], select[name]");
const isTickable = (control) => control.matches("[type=radio], [type=checkbox]");
const isSwitch = (control) => control.matches("[role=switch]");
const isTypedIn = (control) => control === document.activeElement && control.matches("input:not([type=range])");

function pairsOf(values) {
  return [...values].flatMap(([name, all]) => all.filter((value) => value !== "").map((value) => [name, value]));
}

// The values in the page's HTML, by name. A switch is the reader's alone, so it counts as it stands.
function drawnValues(form) {
  const values = new Map([...controlsOf(form)].map((control) => [control.name, []]));
  for (const control of controlsOf(form)) {
    const own = values.get(control.name);
    if (control.matches("select")) own.push((control.querySelector("[selected]") ?? control.options[0])?.value ?? "");
    else if (!isTickable(control)) own.push(control.defaultValue);
    else if (isSwitch(control) ? control.checked : control.defaultChecked) own.push(control.value);
  }
  return values;
}

function setControls(form, values) {
  for (const control of controlsOf(form)) {
    const own = values.get(control.name);
    if (!own || control.type === "hidden") continue;
    if (isTickable(control)) control.checked = own.includes(control.value);
    else if (!isTypedIn(control) && control.value !== own[0]) control.value = own[0] ?? "";
  }
}

// Edit the form as the reader would. An empty text clears a field.
export function set(form, values) {
  const changes = new Map(Object.entries(values).map(([name, value]) => [name, [value]]));
  for (const [name, value] of changes) edits.set(name, value);
  setControls(form, changes);
  ask(form);
}

// Free text counts once it is whole. All else counts as it changes.
const isFreeText = (control) => control.matches("input:not([type])");

function edited({ type, target }) {
  const form = target.form;
  if (!form?.matches("[data-live]") || (type === "change" && !isFreeText(target))) return;
  if (!isSwitch(target)) edits.set(target.name, new FormData(form).getAll(target.name));
  if (type === "input" && isFreeText(target)) return;
  // data-clears names the fields, separated by spaces, that this one takes the place of.
  set(form, Object.fromEntries(target.dataset.clears?.split(" ").map((name) => [name, ""]) ?? []));
}

document.addEventListener("input", edited);
document.addEventListener("change", edited);

// On Back, a browser restores what the controls last held, which need not be what the page was drawn with.
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[data-live]")) if (!edits.size) setControls(form, drawnValues(form));
});
