// Every write is sent from here, with the CSRF token. A refusal is shown in its form, which keeps what was typed.

import { press } from "./live.js";
import { morph } from "./morph.js";
import { clickEnded, element, faultOf, follow, refresh, save, send, toast } from "./server.js";

// The second click of a double click is dropped, since by then another row's button may be under the pointer.
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 4;
let lastClick;

document.addEventListener("click", (click) => {
  const button = click.target.closest("button");
  const writes = button?.type === "submit" && (button.hasAttribute("formaction") || button.form?.matches("[method=post]:not([data-live])"));
  if (!writes || !click.detail) return;
  const isNear = lastClick && Math.hypot(click.x - lastClick.x, click.y - lastClick.y) <= DOUBLE_CLICK_PIXELS;
  const isRepeat = click.detail > 1 || (button.name === "reaction" && click.timeStamp - lastClick?.timeStamp < DOUBLE_CLICK_MS);
  if (isNear && isRepeat) click.preventDefault();
  lastClick = click;
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.matches("[data-native]") || submitter?.formMethod === "dialog") return;
  event.preventDefault();
  if (submitter?.dataset.confirm && !confirm(submitter.dataset.confirm)) return;
  if (form.matches("[data-live]")) press(form, submitter);
  else if (!form.ariaBusy) post(form, submitter);
  else if (previewing.has(form)) afterPreview.set(form, submitter);
});

// The forms whose preview is on its way, and for each the button that was pressed meanwhile, or null after an edit.
const previewing = new WeakSet();
const afterPreview = new WeakMap();
const stores = (submitter) => submitter?.matches("[value=import], [value=apply]");

async function post(form, submitter) {
  const data = new FormData(form, submitter);
  const body = form.getAttribute("enctype") ? data : new URLSearchParams(data);
  const request = () => {
    // The server would refuse it too, but by closing the connection, which leaves a browser with no message.
    if (data.get("file")?.size > form.querySelector("[data-most]")?.dataset.most) {
      throw new Error("This file is over the server's limit. Split it, or raise upload_bytes in okm.toml.");
    }
    return send(submitter?.getAttribute("formaction") ?? form.getAttribute("action"), { method: "POST", body });
  };
  const outcome = document.getElementById(form.dataset.into);
  form.ariaBusy = "true";
  if (form.matches("[data-previews]") && !stores(submitter)) previewing.add(form);
  if (outcome) await work(outcome, request, form, submitter);
  else await write(form, request);
  form.ariaBusy = null;
  previewing.delete(form);
  const pressed = afterPreview.get(form);
  // A button that the preview has taken away, or a preview that was refused, stores nothing.
  if (afterPreview.delete(form)) post(form, pressed?.isConnected && !outcome.querySelector(".fault") ? pressed : null);
}

async function write(form, request) {
  form.querySelector(".fault")?.remove();
  try {
    const { said, go, notes } = await (await request()).json();
    if (go) {
      if (!form.matches("[data-leaves]")) sessionStorage.said = said;
      return location.assign(go);
    }
    const adding = form.closest("details.adding");
    if (adding) adding.open = false;
    await refresh();
    form.reset();
    toast(said);
    for (const note of notes) toast(note, 10);
  } catch (error) {
    form.appendChild(faultOf(error)).scrollIntoView({ block: "nearest" });
  }
}

async function work(outcome, request, form, submitter) {
  const follows = previewing.has(form);
  const progress = progressIn(outcome, follows);
  try {
    const response = await request();
    if (response.headers.has("Content-Disposition")) return await save(response);
    const isStream = response.headers.get("Content-Type") === "application/x-ndjson";
    const html = isStream ? await follow(response, progress.advance) : await response.text();
    await clickEnded();
    const [hadFocus, isTypedIn] = [outcome.contains(submitter ?? null), outcome.contains(document.activeElement)];
    progress.end();
    // A preview is changed in place, since the reader may be typing in it.
    if (follows) morph(outcome, Object.assign(outcome.cloneNode(), { innerHTML: html }), true);
    else outcome.innerHTML = html;
    if (hadFocus) outcome.focus({ preventScroll: true });
    if (form && !(follows && isTypedIn)) outcome.firstElementChild?.scrollIntoView({ block: "nearest" });
    const final = outcome.querySelector("[data-final]");
    if (final) leaveFor(final, form);
    else if (!follows && !(form ?? outcome).matches("[data-reads]")) await refresh();
  } catch (error) {
    // A preview stays, with all that was typed and ticked in it.
    if (!form?.matches("[data-previews]")) outcome.replaceChildren();
    await clickEnded();
    outcome.querySelector(":scope > .fault")?.remove();
    outcome.prepend(faultOf(error));
  } finally {
    progress.end();
  }
}

// The page behind is of something that is gone.
function leaveFor(final, form) {
  form.hidden = true;
  final.querySelector("a").focus();
  final.closest("dialog").addEventListener("close", () => location.assign(final.dataset.final));
}

// Under a preview the bar moves nothing, and the preview can still be used.
function progressIn(outcome, isBelow) {
  const [box, bar, words] = [element("div", "progress"), element("progress", ""), element("span", "", "Working…")];
  const seconds = element("span", "soft");
  bar.ariaLabel = "Progress";
  words.role = "status";
  box.append(words, seconds, bar);
  if (!isBelow) outcome.querySelector(":scope > .fault")?.remove();
  const earlier = isBelow ? [] : [...outcome.children];
  for (const child of earlier) child.classList.add("outdated");
  outcome[isBelow ? "append" : "prepend"](box);
  return {
    advance({ doing, share, seconds: taken }) {
      const text = `${doing[0].toUpperCase()}${doing.slice(1)}…`;
      if (words.textContent !== text) words.textContent = text;
      seconds.textContent = taken ? `${taken} s` : "";
      if (share !== null) bar.value = share;
    },
    end() {
      box.remove();
      for (const child of earlier) child.classList.remove("outdated");
    },
  };
}

// A preview follows its form, so that what is stored is what was shown.
document.addEventListener("change", ({ target }) => {
  const form = target.form;
  if (!form?.matches("[data-previews]") || target.matches("[data-confirms]")) return;
  if (target.matches("[type=file]")) document.getElementById(form.dataset.into).replaceChildren();
  if (!form.querySelector("[type=file]").files.length) return;
  if (form.ariaBusy) afterPreview.set(form, null);
  else post(form);
});

for (const outcome of document.querySelectorAll("[data-work]")) work(outcome, () => send(outcome.dataset.work));

if (sessionStorage.said) toast(sessionStorage.said);
delete sessionStorage.said;
