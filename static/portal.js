// Conveniences only: every page works without this file.

document.documentElement.classList.add("scripted");

const isPoll = (event) => event.detail.ctx?.sourceElement.matches("[data-poll]");

document.addEventListener("htmx:before:request", (event) => {
  if (isPoll(event) && document.hidden) event.preventDefault();
});

// A poll gives way: to a search or a form that has overtaken it, and to someone at work there.
document.addEventListener("htmx:before:swap", (event) => {
  if (!isPoll(event)) return;
  const poll = event.detail.ctx.sourceElement;
  const isOvertaken = !poll.isConnected || document.querySelector(".htmx-request:not([data-poll])");
  const region = document.querySelector(poll.getAttribute("hx-target"));
  const inUse = region?.querySelector("[name=selected]:checked, :focus-visible:not(.notice), details[open]");
  const isWrittenIn = [...(region?.querySelectorAll("textarea") ?? [])].some((box) => box.value);
  if (isOvertaken || inUse || isWrittenIn || dialog?.open) event.preventDefault();
});

// This page answers a form: Back to it, or a reload, must not ask to send that again.
if (document.body.dataset.standsFor) history.replaceState(null, "", document.body.dataset.standsFor);

function announce(text) {
  document.getElementById("announcer").textContent = text;
}

document.addEventListener("htmx:after:swap", (event) => {
  const result = document.querySelector("[data-announce]");
  if (result && event.detail.ctx.sourceElement.matches(".search")) announce(result.dataset.announce);
});

function showOffline(isShown) {
  const notice = document.getElementById("offline");
  if (notice) notice.hidden = !isShown;
}

document.addEventListener("htmx:error", (event) => showOffline(!isPoll(event)));
document.addEventListener("htmx:after:request", (event) => {
  showOffline(!isPoll(event) && event.detail.ctx.response.status >= 500);
});

// Menus close on a click elsewhere, and on Escape.
document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    menu.open = menu.contains(event.target);
  }
});
document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (menu && event.key === "Escape") {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

// Other forms on the page have hidden fields of the same name.
const rowTicks = () => [...document.querySelectorAll("[type=checkbox][name=selected]:enabled")];

function countTicks() {
  const ticks = rowTicks();
  const count = ticks.filter((tick) => tick.checked).length;
  for (const all of document.querySelectorAll("[data-select-all]")) all.checked = count > 0 && count === ticks.length;
  for (const counter of document.querySelectorAll("[data-selected-count]")) counter.textContent = count;
}

addEventListener("pageshow", countTicks); // Back may restore the ticks

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-select-all]")) for (const tick of rowTicks()) tick.checked = target.checked;
  if (target.matches("[data-select-all], [name=selected]")) countTicks();
  if (target.dataset.maxBytes) {
    const isTooLarge = target.files[0]?.size > Number(target.dataset.maxBytes);
    target.setCustomValidity(isTooLarge ? target.dataset.tooLarge : "");
    target.reportValidity();
    const clearer = document.querySelector(`[data-clears="${target.id}"]`);
    if (clearer) clearer.hidden = !target.files.length;
  }
});

document.querySelector("[data-clears]")?.addEventListener("click", ({ currentTarget }) => {
  const input = document.getElementById(currentTarget.dataset.clears);
  input.value = "";
  input.dispatchEvent(new Event("change", { bubbles: true }));
  input.focus();
});

const picker = document.querySelector("[data-contacts-into]");
if (picker && navigator.contacts?.select) {
  picker.hidden = false;
  picker.querySelector("button").addEventListener("click", async () => {
    const picked = await navigator.contacts.select(["name", "tel"], { multiple: true }).catch(() => []);
    const box = document.getElementById(picker.dataset.contactsInto);
    // A name with no number would be read as that of a number with no name.
    const lines = picked.filter(({ tel }) => tel.length).map(({ name, tel }) => `${name[0] ?? ""}\t${tel.join(" / ")}`);
    box.value = [box.value.trimEnd(), ...lines].filter(Boolean).join("\n");
  });
}

document.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-print]")) print();
  if (!target.matches("[data-copy], [data-copy-text]")) return;
  const box = document.getElementById(target.dataset.copy);
  box?.select();
  // The clipboard API exists only on https and loopback.
  await (navigator.clipboard?.writeText(box?.value ?? target.dataset.copyText) ?? document.execCommand("copy"));
  target.textContent = target.dataset.done;
  announce(target.dataset.done);
});

// A short page opens over this one. Its form is still sent as a page's, and its errors come as one.
const dialog = document.getElementById("dialog");

let isOpening = false;

async function openAsDialog(opener, request, asAPage) {
  if (isOpening) return;
  isOpening = true;
  const answer = await fetch(request).catch(() => null);
  const html = await answer?.text().catch(() => null);
  isOpening = false;
  const hasFailed = !html || answer.status >= 500;
  showOffline(hasFailed);
  if (hasFailed) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  const main = page.querySelector(".shell > main");
  if (main?.querySelector("[data-close]")) showDialog(opener, main);
  else if (main && answer.redirected) showInstead(answer.url, page.title, main);
  else if (answer.redirected) location.assign(answer.url);
  else asAPage(); // it was refused, so asking again does nothing twice
}

function showDialog(opener, main) {
  // On closing, the focus goes back to where it was, and that must not be inside a closed menu.
  const menu = opener.closest(".menu");
  if (menu) menu.open = false;
  (menu?.querySelector("summary") ?? opener).focus();
  dialog.replaceChildren(...main.children);
  const heading = dialog.querySelector("h1");
  dialog.setAttribute("aria-label", heading.textContent);
  // Or the first button would get the focus, and a second Enter would confirm what nobody has read.
  if (!dialog.querySelector("[autofocus]")) Object.assign(heading, { tabIndex: -1, autofocus: true });
  dialog.showModal();
}

// It led elsewhere, with a notice that loading the page again would not show.
function showInstead(url, title, main) {
  document.getElementById("main").replaceWith(main);
  if (url !== location.href) history.pushState(null, "", url);
  document.title = title;
  addEventListener("popstate", () => location.reload());
  htmx.process(main);
  main.querySelector("[autofocus]")?.focus();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-dialog], dialog [data-close]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches("[data-close]")) dialog.close();
  else openAsDialog(link, link.href, () => location.assign(link.href));
});

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!(form.matches("[data-dialog]") || submitter?.matches("[data-dialog]"))) return;
  event.preventDefault();
  const action = submitter?.getAttribute("formaction") ?? form.action;
  const body = new URLSearchParams(new FormData(form, submitter));
  const asAPage = () => Object.assign(form, { action }).submit();
  openAsDialog(submitter ?? form, new Request(action, { method: "POST", body }), asAPage);
});

// After Back, a dialog's form has been sent.
addEventListener("pageshow", (event) => {
  if (event.persisted) dialog?.close();
});
