// The server's public API, and who is signed in to it.

const KEY = "weldloop-token";

export class Refusal extends Error {
  /** @param {number} status 0 if the server was not reached @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {Caller | null} */
export let caller = null;
let token = "";

export const mayOperate = () => caller !== null && caller.role !== "viewer";

/** @type {(path: string, body?: object) => Promise<any>} */
async function request(path, body) {
  const options = {
    headers: { Authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(body ? 60000 : 15000),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  };
  const unreachable = () => Promise.reject(new Refusal(0, "The server cannot be reached."));
  const response = await fetch(`v1/${path}`, options).catch(unreachable);
  const reply = await response.json().catch(unreachable);
  if (response.status === 401 && caller) signOut();
  if (!response.ok) throw new Refusal(response.status, reply.error);
  return reply;
}

/** @typedef {{[key: string]: string | number | null | undefined}} Query */

/** Leaves out what is empty. @type {(query: Query) => string} */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}` : "";
}

/** @type {(path: string, query?: Query) => Promise<any>} */
export const get = (path, query = {}) => request(path + queryText(query));

/** @type {(path: string, body?: object) => Promise<any>} */
export const post = (path, body = {}) => request(path, body);

/** Every page of a list. @type {(path: string, query?: Query) => Promise<any[]>} */
export async function getAll(path, query = {}) {
  /** @type {Page<unknown>} */
  const page = await get(path, { ...query, limit: 1000 });
  return page.next ? [...page.items, ...(await getAll(path, { ...query, before: page.next }))] : page.items;
}

/** @type {Map<number, ReleaseDetails["settings"]>} */
const knownSettings = new Map();

/** Those of a release, which never change. @type {(release: number | null) => Promise<ReleaseDetails["settings"]>} */
export async function settingsOf(release) {
  if (release && !knownSettings.has(release))
    knownSettings.set(release, (await get(`releases/${release}`)).settings);
  return knownSettings.get(release ?? 0) ?? {};
}

/** @type {(secret: string, keep: boolean) => Promise<void>} */
export async function signIn(secret, keep) {
  token = secret;
  caller = await get("me");
  (keep ? localStorage : sessionStorage).setItem(KEY, secret);
}

/** With the token that this tab or this screen has kept. False if there is none that works. */
export async function resume() {
  const kept = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
  try {
    if (kept) await signIn(kept, false);
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 401)) throw error;
  }
  return caller !== null;
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  location.reload();
}
