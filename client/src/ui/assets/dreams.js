// Each dream as before and after, with undo for each change.

import { call, undo } from './api.js';
import { badge, counted, fill, h, memoryLink, minute, sentence } from './dom.js';

const PAGE = 100;
const STAGES = { shown: 'not written, since writing is off', writing: 'being written', written: 'written', backed_off: 'not written, since another program changed a file', undone: 'undone' };

const list = h('div.list');
const pane = h('section.pane', { 'aria-label': 'Dream' });
export const root = h('div.split.narrow', {}, list, pane);
let shown = PAGE;
let latest = 0;

function side(when, steps) {
  const line = (step) => {
    const { text, status, valid_until } = step[when] ?? {};
    return text && h('p.words', {}, badge(status), ' ', memoryLink(step.memory, text), valid_until && h('span.dim', {}, ` (ends ${minute(valid_until)})`));
  };
  return h(`div.side.${when}`, {}, h('div.meta', {}, sentence(when)), steps.map(line));
}

function card(change) {
  return h(
    change.undone ? 'article.card.undone' : 'article.card',
    {},
    h('div.spread', {}, h('span', {}, badge(change.kind), ' ', sentence(change.reason)), change.undone ? h('span.dim', {}, 'Undone') : h('button', { onclick: () => undo(change.id) }, 'Undo')),
    change.steps.length > 0 && h('div.sides', {}, side('before', change.steps), side('after', change.steps)),
  );
}

function diff(file) {
  const line = (text) => h({ '+': 'ins', '-': 'del' }[text[0]] ?? 'div', {}, text);
  return h('details.card', {}, h('summary', {}, file.path, h('span.dim', {}, ` · ${STAGES[file.stage]}`)), h('pre', {}, file.diff.split('\n').slice(2).map(line)));
}

export async function render(id) {
  const mine = ++latest;
  const dreams = await call('dreams');
  const chosen = dreams.find((dream) => dream.id === id) ?? dreams[0];
  const report = chosen && (await call('report', { id: chosen.id }));
  if (mine !== latest) return;
  const row = (dream) =>
    h('a.row', { href: `#dreams/${encodeURIComponent(dream.id)}`, 'aria-current': dream === chosen }, h('span', {}, minute(dream.at)), h('span.meta', {}, `${counted(dream.changes, 'change')}, ${counted(dream.questions, 'question')}`));
  fill(list, dreams.map(row));
  if (!chosen) return void fill(pane, h('p.empty', {}, 'No dream has run yet. The ', h('a', { href: '#overview' }, 'overview'), ' shows what each gate waits for.'));
  const showMore = () => {
    shown += PAGE;
    render(id);
  };
  fill(
    pane,
    h('div.spread', {}, h('h1', {}, `Dream of ${minute(chosen.at)}`), report.changes.some((change) => !change.undone) && h('button', { onclick: () => undo(chosen.id) }, 'Undo all')),
    h('p.dim', {}, `Looked at ${chosen.scopes.join(', ')}. ${report.changes.length === 0 ? 'Nothing needed a change.' : 'Nothing was deleted.'}`),
    report.changes.slice(0, shown).map(card),
    report.changes.length > shown && h('div.actions', {}, h('button', { onclick: showMore }, 'Show more')),
    report.files.length > 0 && [h('h2', {}, 'Memory folders'), report.files.map(diff)],
  );
}
