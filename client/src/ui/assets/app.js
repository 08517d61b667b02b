// Routes between the views, and holds the keys that all of them share.

import { call, follow } from './api.js';
import { fill, toast } from './dom.js';
import * as dreams from './dreams.js';
import * as memories from './memories.js';
import * as overview from './overview.js';
import * as review from './review.js';

/** Each has a `root` element, and a `render` that takes the rest of the route. */
const VIEWS = { memories, review, dreams, overview };
const LINKS = { up: 'Live', daemon: 'memd is not running. Start it with memctl start', page: 'memctl ui has stopped. Run it again' };
const main = document.querySelector('main');
let isLoaded = false;

async function render() {
  const [wanted, ...rest] = location.hash.slice(1).split('/').map(decodeURIComponent);
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : 'memories';
  for (const link of document.querySelectorAll('nav a')) link.ariaCurrent = link.hash === `#${name}` ? 'page' : null;
  if (main.firstChild !== VIEWS[name].root) fill(main, VIEWS[name].root);
  await VIEWS[name].render(...rest);
}

async function refresh() {
  isLoaded = true;
  const [{ reviews }] = await Promise.all([call('status'), render().catch((error) => toast(error.message))]);
  Object.assign(document.querySelector('#questions'), { hidden: reviews === 0, textContent: reviews });
}

function step(by) {
  const rows = [...main.querySelectorAll('.row')];
  const at = rows.includes(document.activeElement) ? rows.indexOf(document.activeElement) : rows.findIndex((row) => row.ariaCurrent);
  const next = rows[Math.max(at + by, 0)];
  next?.focus();
  next?.click();
}

function onKey(event) {
  const isTyping = event.target.matches('input, textarea, select, .pane form *');
  const leavesSearch = event.target.type === 'search' && ['ArrowDown', 'Enter'].includes(event.key);
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || (isTyping && !leavesSearch)) return;
  const view = Object.keys(VIEWS)[event.key - 1];
  const target = [...document.querySelectorAll('[data-key]')].find((node) => node.dataset.key === event.key && node.checkVisibility());
  const by = leavesSearch ? 1 : { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key];
  if (view) location.hash = view;
  else if (by && main.querySelector('.row')) step(by);
  else if (target?.matches('input')) target.focus();
  else if (target) target.click();
  else return;
  event.preventDefault();
}

addEventListener('keydown', onKey);
addEventListener('hashchange', () => isLoaded && render());
addEventListener('unhandledrejection', (event) => toast(event.reason.message));
follow(refresh, (state) => Object.assign(document.querySelector('#link'), { textContent: LINKS[state], className: state === 'up' ? '' : 'down' }));
