// Talking to the server, and showing what it says. Only HTML that the server has escaped is ever parsed.

import { morph } from "./morph.js";

// The log-in has ended. The page stays as it is, so that nothing typed is lost.
class LoggedOut extends Error {}

export async function send(url, options = {}) {
  const token = document.querySelector("meta[name=csrf-token]");
  const sent = token.content;
  const response = await fetch(url, { ...options, headers: { "X-CSRF-Token": sent } }).catch(() => {
    throw new Error("The server cannot be reached, or the chosen file has changed since. Check both, and try again.");
  });
  if (response.status === 401) {
    throw new LoggedOut(`Your log-in has ended${options.method === "POST" ? ", so this was not saved" : ""}.`);
  }
  // The reader has logged in again since this page was loaded.
  const renewed = response.headers.get("X-CSRF-Token");
  if (renewed && renewed !== sent) {
    token.content = renewed;
    return send(url, options);
  }
  if (!response.ok) {
    const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
    throw Object.assign(new Error(problem.detail), { offer: problem.offer });
  }
  document.getElementById("logged-out")?.remove();
  return response;
}

export function element(name, className, text) {
  return Object.assign(document.createElement(name), { className, textContent: text ?? "" });
}

export function faultOf(error) {
  const [notice, words] = [element("p", "notice bad fault"), element("span", "", error.message)];
  if (error instanceof LoggedOut) {
    const link = Object.assign(element("a", "", "Log in again in a new tab"), { href: location.href, target: "_blank" });
    words.append(" ", link, ", then try again here.");
  }
  notice.role = "alert";
  notice.append(words);
  if (error.offer) notice.append(Object.assign(element("button", "small", error.offer), { name: "create", value: "1" }));
  return notice;
}

// Show an error that has no form to stand in.
export function report(error) {
  if (!(error instanceof LoggedOut)) return toast(error.message, 8);
  document.getElementById("logged-out")?.remove();
  document.getElementById("toasts").append(Object.assign(faultOf(error), { id: "logged-out" }));
}

export function toast(text, seconds = 4) {
  const shown = element("p", "toast", text);
  document.getElementById("toasts").append(shown);
  setTimeout(() => shown.remove(), seconds * 1000);
}

// Redrawing waits while a button is held down. Otherwise the click would miss it, or land on what took its place.
let released = Promise.resolve();

document.addEventListener("pointerdown", ({ target, button }) => {
  if (button !== 0 || !target.closest("button")) return;
  released = new Promise((resolve) => {
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(resolve), { once: true });
  });
});

export const clickEnded = () => released;

export async function show(response) {
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  await clickEnded();
  const around = [];
  for (let node = document.activeElement; node; node = node.parentElement) around.push(node);
  morph(document.querySelector("main"), fresh.querySelector("main"));
  document.title = fresh.title;
  // If what had the focus is gone, the keyboard goes on from what was around it.
  const nearest = around.find((node) => node.isConnected && node.checkVisibility());
  if (nearest && nearest !== around[0]) {
    nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }
  document.dispatchEvent(new Event("shown"));
}

export const refresh = async () => show(await send(location.href));

export async function save(response) {
  const name = response.headers.get("Content-Disposition").match(/filename="(.+)"/)[1];
  const link = Object.assign(element("a", ""), { href: URL.createObjectURL(await response.blob()), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// Slow work answers in lines of JSON: its progress, and last its outcome.
export async function follow(response, progress) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let held = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) throw new Error("The connection was lost, and the work may still go on. Reload the page to see.");
    const lines = (held + value).split("\n");
    held = lines.pop();
    for (const message of lines.map((line) => JSON.parse(line))) {
      if ("fault" in message) throw new Error(message.fault);
      if ("html" in message) return message.html;
      progress(message);
    }
  }
}
