// The list of memories, with its search and filters.

import { EVERYWHERE, call, memories } from './api.js';
import * as detail from './detail.js';
import { badge, counted, day, fill, h } from './dom.js';

/** Only so many rows are built at once, which keeps a long list quick. */
const PAGE = 100;
const DAY_MS = 86_400_000;
const STATUSES = ['active', 'candidate', 'superseded', 'merged', 'expired', 'archived', 'forgotten'];

const plain = (values) => [...new Set(values)].sort().map((value) => [value, value]);
const scopeOf = (memory) => memory.project_id ?? 'global';

/** Each has the label of "no filter", its options, and its test. */
const FILTERS = {
  Project: ['All projects', (all) => [...new Map(all.map((memory) => [scopeOf(memory), memory.project ?? 'global']))], (memory, id) => scopeOf(memory) === id],
  Type: ['Any type', () => plain(['user', 'feedback', 'project', 'reference']), (memory, type) => memory.type === type],
  Tag: ['Any tag', (all) => plain(all.flatMap((memory) => memory.tags)), (memory, tag) => memory.tags.includes(tag)],
  Time: [
    'Any time',
    () => [['1', 'Last 24 hours'], ['7', 'Last 7 days'], ['30', 'Last 30 days'], ['365', 'Last year'], ['-365', 'Over a year ago']],
    (memory, days) => Date.now() - Date.parse(memory.said_at) < Math.abs(days) * DAY_MS === days > 0,
  ],
  Status: ['Any status', () => STATUSES.map((status) => [status, status]), (memory, status) => memory.status === status],
  Weight: [
    'Any weight',
    () => [['0.75 2', 'High weight'], ['0.4 0.75', 'Middle weight'], ['0 0.4', 'Low weight']],
    (memory, range) => memory.weight >= range.split(' ')[0] && memory.weight < range.split(' ')[1],
  ],
};

const selects = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, h('select', { 'aria-label': name, onchange: narrow })]));
const search = h('input', { type: 'search', placeholder: 'Search memories and sessions', 'aria-label': 'Search', 'data-key': '/', oninput: narrow });
const list = h('div.list');
export const root = h('div.split', {}, h('div.toolbar', {}, search, Object.values(selects)), list, detail.root);

let shown = PAGE;
let route = [];
/** What the daemon found, and for which words. */
let found = { query: '', hits: [] };
let searchTimer;

function narrow() {
  shown = PAGE;
  list.scrollTop = 0;
  renderList();
  clearTimeout(searchTimer);
  const query = search.value.trim();
  if (query && query !== found.query) searchTimer = setTimeout(() => ask(query), 150);
}

async function ask(query) {
  const places = [['memories', 30], ['turns', 10]];
  const replies = await Promise.all(places.map(([within, limit]) => call('search', { query, where: EVERYWHERE, within, limit })));
  if (query === search.value.trim()) found = { query, hits: replies.flatMap((reply) => reply.hits) };
  renderList();
}

function renderOptions(all) {
  for (const [name, [any, options]] of Object.entries(FILTERS)) {
    const [select, wanted] = [selects[name], [['', any], ...options(all)]];
    if (select.dataset.options === wanted.join()) continue;
    const value = select.length === 0 && name === 'Status' ? 'active' : select.value;
    fill(select, wanted.map(([option, label]) => h('option', { value: option, selected: option === value }, label)));
    select.dataset.options = wanted.join();
  }
}

function row(path, text, ...meta) {
  const href = `#memories/${path.map(encodeURIComponent).join('/')}`;
  return h('a.row', { href, 'aria-current': path.join() === route.join() }, h('span', {}, text.slice(0, 400)), h('span.meta', {}, meta.map((part) => part && h('span', {}, part))));
}

function memoryRow(memory) {
  const status = !selects.Status.value && badge(memory.status);
  const tags = memory.tags.map((tag) => `#${tag}`);
  return row([memory.id], memory.text, memory.pinned && badge('pinned'), status, memory.project ?? 'global', memory.type, day(memory.said_at), ...tags);
}

function renderList() {
  const chosen = Object.entries(FILTERS).map(([name, [, , test]]) => [test, selects[name].value]).filter(([, value]) => value);
  const passes = (memory) => memory && chosen.every(([test, value]) => test(memory, value));
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const hits = found.query === search.value.trim() ? found.hits : [];
  // The daemon ranks what is live. Retired memories are matched by their words here.
  const hasWords = (memory) => words.every((word) => `${memory.text} ${memory.reason ?? ''}`.toLowerCase().includes(word));
  const byWords = [...memories.values()].filter((memory) => passes(memory) && hasWords(memory)).sort((a, b) => (a.said_at < b.said_at ? 1 : -1));
  const ranked = hits.map((hit) => memories.get(hit.id)).filter(passes);
  const matching = [...new Set([...ranked.filter(hasWords), ...byWords, ...ranked])];
  const turns = hits.filter((hit) => hit.kind === 'turn');
  const nothing = memories.size === 0 ? 'No memories yet. Tell your agent a rule, or run memctl add.' : 'No memory fits. Try another status, or fewer filters.';
  fill(
    list,
    matching.length > 0 ? h('div.meta', { role: 'status' }, counted(matching.length, 'memory', 'memories')) : h('p.empty', {}, nothing),
    matching.slice(0, shown).map(memoryRow),
    matching.length > shown && h('button', { onclick: showMore }, 'Show more'),
    turns.length > 0 && h('h2', {}, 'In sessions'),
    turns.map((hit) => row([hit.session, hit.turn], hit.text, hit.project, hit.speaker, day(hit.said_at))),
  );
}

function showMore() {
  shown += PAGE;
  renderList();
}

/** The route is a memory's id, or a session and one of its turns. */
export async function render(...rest) {
  route = rest;
  renderOptions([...memories.values()]);
  renderList();
  await detail.render(...rest);
}
