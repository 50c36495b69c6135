// The only module that talks to the service. Addresses are relative, so a proxy may add a prefix.

import { queryOf } from "./router.js";

const BUSY_RETRIES = 2;

let snapshot;

export class ServiceError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function send(address, options, retries = BUSY_RETRIES) {
  const response = await fetch(address, options).catch(() => {
    throw new ServiceError(
      "The service did not answer. Check that it is running and that you are connected.",
    );
  });
  if (response.ok) return response;
  if (response.status === 401) location.reload(); // The service then answers with its sign-in form.
  if (response.status === 503 && retries) {
    await new Promise((wake) => setTimeout(wake, 1000 * (Number(response.headers.get("Retry-After")) || 1)));
    return send(address, options, retries - 1);
  }
  const { error } = await response.json().catch(() => ({}));
  throw new ServiceError(error ?? `The service answered with status ${response.status}.`, response.status);
}

function request(path, parameters = {}, files = {}) {
  const body = new FormData();
  for (const [field, list] of Object.entries(files)) list.forEach((file) => body.append(field, file));
  return send(`${path}?${queryOf(parameters)}`, body.keys().next().done ? {} : { method: "POST", body });
}

/** The same question as `ask`, answered in HTML. */
export const askForView = async (route, ...given) => (await request(`views/${route}`, ...given)).text();

/** The answer of `/v1/ROUTE`. `files` maps a form field to its files, and any makes the request a POST. */
export async function ask(route, parameters, files) {
  const answer = await (await request(`v1/${route}`, parameters, files)).json();
  snapshot = answer.snapshot ?? snapshot;
  return answer;
}

// An index that is built again repeats its numbers, so a reload fetches pictures anew.
const visit = Date.now();

export const thumbnail = (set, screen, small = false) =>
  `v1/thumbnail?${queryOf({ set, screen, small, v: `${snapshot}-${visit}` })}`;

export async function thumbnailFile(set, screen) {
  return new File([await (await send(thumbnail(set, screen))).blob()], "screen.jpg");
}

export async function signOut() {
  await send("v1/session", { method: "DELETE" });
  location.reload();
}
