// Sends the staff's forms one after another, and renews the page in place without losing what is being typed.
"use strict";

const PIECE = 8e6;
const one = (selector, within = document) => within.querySelector(selector);
const headers = { "X-Script": "1", "X-CSRFToken": one("meta[name=csrf]").content };
let queue = Promise.resolve();
let waiting = 0;
let failures = 0;
let fading;

// A button that is replaced between press and release is never clicked.
let released;
addEventListener("pointerdown", () => {
  released = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve, 50), { once: true });
    setTimeout(resolve, 3000);
  });
});

function tell(text, alarm) {
  Object.assign(one("#toast"), { textContent: text, className: alarm ? "alarm" : "" });
  clearTimeout(fading);
  if (!alarm) fading = setTimeout(() => (one("#toast").textContent = ""), 4000);
}

// What waits behind a failure is dropped: it was meant for a state that never came about.
function inTurn(task) {
  const before = failures;
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(() => before === failures && task())
    .catch((error) => {
      failures++;
      tell(error instanceof TypeError ? "The connection failed. Reload to see what was saved." : error.message, true);
      return error.conflict && show(location.href).catch(() => {});
    })
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

async function ask(address, options) {
  const response = await fetch(address, { headers, ...options });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw Object.assign(new Error(answer.error), answer);
}

// `saved` are the fields that the server now has, by id, with the values that it was sent.
async function show(address, saved = new Map()) {
  const response = await ask(address);
  const fresh = one("main", new DOMParser().parseFromString(await response.text(), "text/html"));
  await released;
  const same = response.url === location.href || address === location.href;
  const twin = (old) => one(`#${CSS.escape(old.id)}`, fresh);
  const focused = document.activeElement;
  for (const old of document.querySelectorAll(same ? "main [id]" : "[data-sticky]")) {
    const next = twin(old);
    if (!next) continue;
    if (old.matches("details")) next.open = old.open;
    else if (old.matches("[data-keep]")) next.textContent = old.textContent;
    else if (old.matches("input, textarea, select") && old.value !== old.defaultValue && old.value !== saved.get(old.id)) {
      next.value = old.value;
    }
  }
  const refocus = same && focused.id && twin(focused);
  const caret = [focused.selectionStart, focused.selectionEnd];
  for (const field of document.querySelectorAll("[data-saves]")) delete field.dataset.saves; // leaving is no edit
  one("main").replaceWith(fresh);
  if (refocus) refocus.focus({ preventScroll: true });
  if (refocus && caret[0] != null) refocus.setSelectionRange(...caret);
  if (!same) {
    history.pushState(null, "", response.url);
    scrollTo(0, 0);
  }
}

async function sendInPieces(file) {
  const key = [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");
  for (let offset = 0; offset === 0 || offset < file.size; offset += PIECE) {
    tell(`Sending ${file.name}: ${Math.round((100 * offset) / (file.size || 1))}%`);
    const query = new URLSearchParams({ file: file.name, offset });
    await ask(`${one("meta[name=pieces]").content}${key}?${query}`, { method: "POST", body: file.slice(offset, offset + PIECE) });
  }
  return key;
}

// The form is read now, and sent when its turn comes.
function send(form, button) {
  const data = new FormData(form, button);
  const saved = new Map([...form.elements].map((field) => [field.id, field.value]));
  const about = one("#answer")?.dataset.answer;
  return async () => {
    for (const [name, value] of [...data]) {
      if (value instanceof File) data.set(name, value.name ? await sendInPieces(value) : "");
    }
    if (about !== one("#answer")?.dataset.answer) throw new Error("That was meant for another answer, and was not saved.");
    if (about) data.set("version", one("#answer").dataset.version);
    const answer = await (await ask(form.getAttribute("action"), { method: "POST", body: data })).json();
    tell(answer.message ?? "");
    if (answer.file) {
      const bytes = Uint8Array.from(atob(answer.content), (character) => character.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes]));
      Object.assign(document.createElement("a"), { href, download: answer.file }).click();
      one("#lines").textContent = answer.lines.join("\n");
    }
    await show(location.href, saved);
  };
}

document.addEventListener("submit", (event) => {
  if (event.target.method !== "post" || !event.target.closest("main")) return;
  event.preventDefault();
  if (one("[data-saves]", event.target)) document.activeElement.blur();
  else inTurn(send(event.target, event.submitter));
});

document.addEventListener("focusout", ({ target }) => {
  if (target.matches("[data-saves]") && target.value !== target.defaultValue) inTurn(send(target.form));
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-key]");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  inTurn(() => press(link.dataset.key));
});

// The key means what it does on the page that is there when its turn comes.
function press(key) {
  const target = one(`[data-key="${CSS.escape(key)}"]`);
  if (target?.matches("button")) return send(target.form, target)();
  if (target?.matches("a")) {
    if (isUnsaved()) throw new Error("What you typed is not saved. Click in it and press Esc to save it, or reload to drop it.");
    return show(target.href);
  }
  return target?.focus();
}

const isUnsaved = () => [...document.querySelectorAll("[data-saves]")].some((field) => field.value !== field.defaultValue);

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) return event.key === "Escape" && event.target.blur();
  // By its place on the keyboard, so that it also works while typing Korean.
  const key = event.code.replace(/^(Key|Digit|Numpad)(.)$/, (all, kind, character) => character.toLowerCase());
  const target = key && one(`[data-key="${CSS.escape(key)}"]`);
  if (!target || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  event.preventDefault();
  if (target.matches("textarea") && !waiting) target.focus();
  else inTurn(() => press(key));
});

addEventListener("popstate", () => one("#answer") && location.reload());
addEventListener("beforeunload", (event) => (waiting || isUnsaved()) && event.preventDefault());

setInterval(async () => {
  const card = one("[data-poll]");
  if (!card || waiting) return;
  const chore = await (await ask(card.dataset.poll)).json();
  if (!chore.step) return inTurn(() => show(location.href));
  one("#step", card).textContent = chore.total ? `${chore.step}: ${chore.done} of ${chore.total}` : `${chore.step}…`;
  if (chore.total) Object.assign(one("progress", card), { max: chore.total, value: chore.done });
}, 400);

setInterval(() => one("[data-refresh]") && !one("details[open]") && !document.hidden && inTurn(() => show(location.href)), 30000);
