/** Makes an element. Strings become text, never markup; false, null and undefined are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null && child !== ""));
  return node;
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const csrfToken = () => document.querySelector("meta[name=csrf]")?.content ?? "";

/** The address of a path of this site, under whatever prefix it is served. */
export const siteUrl = (path) => new URL(`../..${path}`, import.meta.url).href;
