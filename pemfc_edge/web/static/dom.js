// What the page knows of the rig, and how it writes things down. Text only ever goes in as text.

export const $ = (selector) => document.querySelector(selector);

export const rig = JSON.parse($("#rig").textContent);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What has not changed is left alone, so a button stays under the finger and a selection stays.
export function fill(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

export const write = (parent, text) => fill(parent, [new Text(text)]);

export const figure = (value, digits, unit) =>
  value == null ? "–" : `${value.toFixed(digits)}\u00a0${unit}`;

export const percent = (share) => figure(share == null ? null : share * 100, 0, "%");

export function duration(seconds) {
  if (seconds < 180) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export function clock(time) {
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  const hours = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  return date.toLocaleString([], { ...day, ...hours });
}
