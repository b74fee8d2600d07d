// Conveniences only: every page works without this file.

const isPoll = (event) => event.detail.ctx?.sourceElement.matches("[data-poll]");

document.addEventListener("htmx:before:request", (event) => {
  if (isPoll(event) && document.hidden) event.preventDefault();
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
