// Talks to the daemon.

import { $, write } from "./dom.js";

const PATIENCE_MS = 10000;
let toastTimer;

async function request(route, options) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(`api/${route}`, { signal, ...options });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

export const get = (route) => request(route);

// Carries out an action, asking for the token if it takes one, and shows the outcome.
export async function act(route, body) {
  const headers = {
    "Content-Type": "application/json",
    Authorization: `Bearer ${localStorage.getItem("token") ?? ""}`,
  };
  try {
    toast((await request(route, { method: "POST", headers, body: JSON.stringify(body) })).message);
    return true;
  } catch (error) {
    toast(error.status ? error.message : "The monitor did not answer. This may not have been done.");
    return error.status === 401 && (await askToken()) && act(route, body);
  }
}

async function askToken() {
  const dialog = $("#token");
  const input = $("#token input");
  dialog.returnValue = input.value = "";
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  if (dialog.returnValue) localStorage.setItem("token", input.value.trim());
  return Boolean(dialog.returnValue);
}

function toast(message) {
  write($("#toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), 5000);
}
