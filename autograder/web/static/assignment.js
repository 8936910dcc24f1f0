// Sends a chosen or dropped file at once, and brings in the verdict. Without this, the form works by itself.
"use strict";

const form = document.getElementById("hand-in");
const input = form.elements.file;
const progress = document.getElementById("progress");
let files = [];
let watching = 0;

function say(text, alarm = false) {
  progress.textContent = text;
  progress.classList.toggle("alarm", alarm);
}

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const part of page.querySelectorAll("[data-part]")) document.getElementById(part.id).replaceWith(part);
}

async function reload() {
  const response = await fetch(location.href);
  if (response.ok) show(await response.text());
  return response.ok;
}

async function watch(stale) {
  const mine = ++watching;
  for (let pause = 100; mine === watching; pause = Math.min(pause * 1.4, 3000)) {
    const address = document.getElementById("verdict").dataset.poll;
    if (!stale && !address) return document.querySelector("#verdict h2")?.focus();
    await new Promise((resolve) => setTimeout(resolve, pause));
    try {
      stale ||= (await (await fetch(address, { headers: { "X-Script": "1" } })).json()).status !== "queued";
      if (stale && mine === watching) stale = !(await reload());
    } catch {
      // The site may be restarting.
    }
  }
}

async function send(button) {
  if (!files.length) return;
  if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.most) return say(form.dataset.tooLarge, true);
  const body = new FormData(form, button);
  body.delete("file");
  for (const file of files) body.append("file", file);
  say(form.dataset.sending);
  try {
    const address = button?.getAttribute("formaction") ?? form.action;
    const response = await fetch(address, { method: "POST", body, headers: { "X-Script": "1" } });
    if (!response.headers.get("Content-Type").includes("json")) {
      if (response.status === 413 || response.status > 500 && response.status !== 507) throw new Error();
      say("");
      show(await response.text());
      return document.querySelector("#terms button")?.focus();
    }
    const answer = await response.json();
    if (!response.ok) return say(answer.error, true);
    files = [];
    say(form.dataset.received.replace("{0}", answer.id));
    history.replaceState(null, "", answer.address);
    document.getElementById("verdict").replaceChildren();
    watch(true);
  } catch {
    say(form.dataset.lost, true);
  } finally {
    input.value = ""; // so that the same file can be chosen again, once it is mended
  }
}

if (input) {
  form.classList.add("scripted");
  form.noValidate = true;
  document.getElementById("send").remove();
  input.addEventListener("change", () => ((files = [...input.files]), send()));
  form.addEventListener("submit", (event) => (event.preventDefault(), send(event.submitter)));
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      event.preventDefault();
      form.classList.toggle("dragging", kind === "dragover");
      if (kind === "drop") (files = [...event.dataTransfer.files]), send();
    });
  }
}
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']"); // to a cell of theirs, which is folded away
  document.getElementById(decodeURIComponent(link?.hash.slice(1) ?? ""))?.closest("details").setAttribute("open", "");
});
if (document.getElementById("verdict").dataset.poll) watch(false);
