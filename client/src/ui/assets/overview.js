// Counts, memory over time, the gates, and what is watched.

import { call, memories } from './api.js';
import { chart } from './chart.js';
import { badge, counted, fill, h, minute } from './dom.js';

export const root = h('div.sheet');

function gate({ scope, folder, open, sessions, min_sessions, hours, min_hours }) {
  const bar = (value, most, label) => h('td', {}, h('progress', { value: most ? value : 1, max: most || 1, 'aria-label': label }), `${Math.floor(value)} of ${most}`);
  return h('tr', {}, h('td', { title: folder }, scope), h('td', {}, badge(open ? 'open' : 'shut')), bar(sessions, min_sessions, 'Sessions'), bar(hours, min_hours, 'Hours'));
}

function table(headings, rows) {
  return h('div.card', {}, h('table', {}, h('tr', {}, headings.map((heading) => h('th', {}, heading))), rows));
}

export async function render() {
  const status = await call('status');
  const figures = { 'Active memories': status.memories, Candidates: status.candidates, Sessions: status.sessions, Turns: status.turns, Dreams: status.dreams };
  const warnings = [status.paused_until && `Capture is paused until ${minute(status.paused_until)}.`, ...status.warnings];
  const source = (agent, folder, state) => h('tr', {}, [agent, folder, state].map((cell) => h('td', {}, cell)));
  const watched = [
    ...status.sources.filter((one) => one.exists).map((one) => source(one.agent, one.folder, counted(one.files, 'file'))),
    ...status.memory_folders.map((folder) => source('claude', folder, 'notes')),
  ];
  fill(
    root,
    h('h1', {}, 'Overview'),
    warnings.map((warning) => warning && h('p.card.warning', {}, warning)),
    h('div.figures', {}, Object.entries(figures).map(([label, count]) => h('div.card', {}, h('strong', {}, count.toLocaleString()), h('span.dim', {}, label)))),
    memories.size > 0 && [h('h2', {}, 'Memory over time'), h('div.card', {}, chart([...memories.values()]))],
    h('h2', {}, 'Gates'),
    h('p.dim', {}, 'A project dreams once it has had enough sessions and enough time.', status.next_dream_at && ` The next try is on ${minute(status.next_dream_at)}.`),
    table(['Scope', 'Gate', 'Sessions', 'Hours'], status.gates.map(gate)),
    h('h2', {}, 'Watching'),
    watched.length > 0 ? table(['Agent', 'Where', 'Read'], watched) : h('p.dim', {}, 'No agent has a session yet.'),
  );
}
