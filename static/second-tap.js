// The server knows a second tap until it has sent the next page, and this one stays a moment longer.
// A tap in that moment would also cut short a sign-in to an app, which cannot be repeated.

const SECOND_TAP_MS = 5000; // then a press works again, as after Stop
let lastSent = {};

// On the window, so that it comes after whatever sends a form in its own way.
addEventListener("submit", (event) => {
  const { target: form, submitter, timeStamp } = event;
  if (event.defaultPrevented || form.method !== "post") return;
  const isSecondTap = lastSent.by === (submitter ?? form) && timeStamp - lastSent.at < SECOND_TAP_MS;
  if (isSecondTap) event.preventDefault();
  else lastSent = { by: submitter ?? form, at: timeStamp };
});

// After Back, a press is a new one.
addEventListener("pageshow", (event) => {
  if (event.persisted) lastSent = {};
});
