// Passkeys. What needs them stays hidden unless this runs in a browser that has them.

const fromText = (text) => Uint8Array.from(atob(text.replace(/-/g, "+").replace(/_/g, "/")), (c) => c.charCodeAt(0));
const asText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=/g, "");

function optionsOf(form) {
  const options = JSON.parse(form.dataset.passkey);
  options.challenge = fromText(options.challenge);
  if (options.user) options.user.id = fromText(options.user.id);
  for (const known of options.excludeCredentials ?? []) known.id = fromText(known.id);
  return options;
}

function send(form, { id, type, rawId, response }) {
  const parts = ["clientDataJSON", "attestationObject", "authenticatorData", "signature", "userHandle"];
  const written = parts.filter((part) => response[part]).map((part) => [part, asText(response[part])]);
  form.elements.credential.value = JSON.stringify({ id, type, rawId: asText(rawId), response: Object.fromEntries(written) });
  form.submit();
}

async function offer(form) {
  const autofill = new AbortController();
  let isAsked = false; // a second tap would answer the same challenge again, and be refused
  addEventListener("pageshow", () => (isAsked = false));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isAsked) return;
    isAsked = true;
    autofill.abort(); // a browser takes one request at a time
    const publicKey = optionsOf(form);
    try {
      send(form, await navigator.credentials[publicKey.user ? "create" : "get"]({ publicKey }));
    } catch (error) {
      isAsked = false;
      const which = error.name === "InvalidStateError" ? "[data-has-one]" : "[data-did-not-work]";
      for (const note of form.querySelectorAll("[role=alert]")) note.hidden = !note.matches(which);
    }
  });
  if (document.querySelector("[autocomplete~=webauthn]") && (await PublicKeyCredential.isConditionalMediationAvailable?.())) {
    const request = { publicKey: optionsOf(form), mediation: "conditional", signal: autofill.signal };
    navigator.credentials.get(request).then((credential) => send(form, credential), () => {});
  }
}

if (window.PublicKeyCredential) {
  for (const part of document.querySelectorAll("[data-with-passkeys]")) part.hidden = false;
  for (const part of document.querySelectorAll("[data-without-passkeys]")) part.hidden = true;
  document.querySelectorAll("form[data-passkey]").forEach(offer);
}
