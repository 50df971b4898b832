// Asks the server, with the token. That is kept for this origin alone, which a cookie would not be.
import { queryString } from "./dom.js";

export class Unauthorized extends Error {}

/** @param {string} token */
export function keepToken(token) {
  localStorage.setItem("token", token);
}

/** So that the address can be shared without it. */
export function takeTokenFromAddress() {
  const token = new URLSearchParams(location.search).get("token");
  if (token === null) return;
  keepToken(token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** @type {Ask} */
export async function ask(query, options = {}) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(localStorage.getItem("token") ?? "")}` };
  const response = await fetch(`api/${query}${queryString(options)}`, { headers }).catch(() => {
    throw new Error("The server does not answer; is `faust dashboard` still running?");
  });
  if (response.status === 401) throw new Unauthorized();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
