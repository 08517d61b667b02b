// Builds elements. Text only ever becomes a text node, so a memory cannot become markup.

/** `tag` may carry classes, as in "p.dim". Attributes that are false or missing are left out. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split('.');
  const isDrawing = ['svg', 'g', 'rect', 'line', 'text', 'title'].includes(name);
  const element = isDrawing ? document.createElementNS('http://www.w3.org/2000/svg', name) : document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith('on')) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

/** Replaces the children, and keeps the focus on the link or button that had it. */
export function fill(element, ...children) {
  const name = (node) => node.getAttribute('href') ?? node.dataset.key ?? node.textContent;
  const focused = element.contains(document.activeElement) ? name(document.activeElement) : null;
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (focused) [...element.querySelectorAll('a, button')].find((node) => name(node) === focused)?.focus({ preventScroll: true });
  return element;
}

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const MINUTE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
export const day = (time) => DAY.format(new Date(time));
export const minute = (time) => MINUTE.format(new Date(time));
export const badge = (word) => h(`span.badge.${word}`, {}, word);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, noun, plural = `${noun}s`) => `${count.toLocaleString()} ${count === 1 ? noun : plural}`;
export const memoryLink = (id, text) => h('a', { href: `#memories/${encodeURIComponent(id)}` }, text);

let toastTimer;

export function toast(text, undo) {
  const element = fill(document.querySelector('#toast'), text, undo && h('button', { onclick: undo, 'data-key': 'u' }, 'Undo'));
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 10_000);
}
