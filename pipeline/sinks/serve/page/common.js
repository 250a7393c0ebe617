"use strict";
// The page's scripts are joined into one, of which this is the first part.
// Whatever the run says reaches the page as textContent, never as markup.

const REQUEST_LIMIT_MS = 8000;

const token = new URLSearchParams(location.search).get("token");
const element = (id) => document.getElementById(id);
const fromTemplate = (id) => element(id).content.firstElementChild.cloneNode(true);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = (number, one, many = `${one}s`) => `${number} ${number === 1 ? one : many}`;

/** Relative, for proxies; and without a login from the address bar, which fetch refuses.
 * @param {string} path
 * @param {Object<string, string|number|null>} query Empty values are left out. */
function address(path, query = {}) {
  const url = new URL(path, location.origin + location.pathname);
  for (const [key, value] of Object.entries({ ...query, token })) {
    if (value) url.searchParams.set(key, value);
  }
  return url.href;
}

/** @param {string} url
 * @param {"json"|"arrayBuffer"} form */
async function load(url, form, limitMs = REQUEST_LIMIT_MS) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), limitMs);
  try {
    const response = await fetch(url, { signal: request.signal });
    if (!response.ok) throw new Error(await response.text());
    return await response[form]();
  } finally {
    clearTimeout(timer);
  }
}

/** @param {Element} target
 * @param {string} text
 * @param {"good"|"warn"|"bad"|false} [mood] */
function say(target, text, mood) {
  if (target.textContent !== text) target.textContent = text;
  for (const name of ["good", "warn", "bad"]) target.classList.toggle(name, name === mood);
}

/** @param {string} tag
 * @param {string} className
 * @param {...(Node|string)} children */
function make(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

for (const link of document.querySelectorAll("a[data-path]")) link.href = address(link.dataset.path);
