// One memory: its quote in its conversation, its chain of decisions, its history, and the ways to correct it.

import { call, change } from './api.js';
import { badge, counted, day, fill, h, memoryLink, minute, sentence } from './dom.js';

const TURN_CHARS = 700;
const MOST_CONVERSATIONS = 3;
const SPEAKERS = { human: 'You', assistant: 'Agent', agent: 'Another agent' };
const KEYS = [['/', 'search'], ['j', 'next'], ['k', 'previous'], ['e', 'edit'], ['p', 'pin'], ['f', 'forget'], ['u', 'undo'], ['1–4', 'views']];

export const root = h('section.pane', { 'aria-label': 'Details' });
/** Counts renders, so that a slow reply does not replace a later one. */
let latest = 0;
let editing = null;

export async function render(id, turn) {
  // A live update must not throw away what is being typed.
  if (id && editing === id) return;
  editing = null;
  const mine = ++latest;
  let content = h('div.empty', {}, h('p', {}, 'Choose a memory to see where it came from.'), KEYS.map(([key, does]) => [h('kbd', {}, key), `\u00a0${does}\u2003 `]));
    try {
    if (turn) content = [h('h1', {}, 'In a session'), await conversation({ session: id, turn }, 4)];
    else if (id) content = await page(await call('show', { id }));
  } catch (error) {
    content = h('div.empty', {}, h('p', {}, sentence(error.message)));
  }

  if (mine === latest) fill(root, content);
}

async function page({ memory, chain, history, reviews }) {
  const said = memory.sources.filter((source) => source.session).slice(-MOST_CONVERSATIONS);
  const files = memory.sources.filter((source) => source.file);
  const facts = [
    memory.project ?? 'global',
    memory.type,
    `${memory.undated ? 'said by' : 'said'} ${day(memory.said_at)}`,
    memory.valid_until && `ends ${minute(memory.valid_until)}`,
    `weight ${memory.weight.toFixed(2)}`,
    `used ${counted(memory.uses, 'time')}`,
    ...memory.tags.map((tag) => `#${tag}`),
  ];
  const link = (other) => h(other.id === memory.id ? 'li.current' : 'li', {}, memoryLink(other.id, other.text), h('div.meta', {}, badge(other.status), day(other.said_at)));
  const revision = (old) => h('li', {}, sentence(old.reason), old.text !== memory.text && h('div.dim.words', {}, old.text), h('div.meta', {}, `${minute(old.at)} · ${old.actor}`));
  return [
    h('p.lead.words', {}, memory.text),
    memory.reason && !memory.text.includes(memory.reason) && h('p.words', {}, h('span.dim', {}, 'Why: '), memory.reason),
    h('div.meta', {}, badge(memory.status), memory.pinned && badge('pinned'), facts.map((fact) => fact && h('span', {}, fact))),
    actions(memory),
    reviews.map((review) => h('p.card.warning', {}, `${review.reason}. `, h('a', { href: '#review' }, 'Review it'))),
    said.length > 0 && [h('h2', {}, 'Where it was said'), await Promise.all(said.map((source) => conversation(source, 1)))],
    files.length > 0 && [h('h2', {}, 'From a file'), files.map((source) => h('p', {}, h('code', {}, source.file)))],
    chain.length > 1 && [h('h2', {}, 'Chain of decisions'), h('ol.steps', {}, chain.map(link))],
    h('h2', {}, 'History'),
    h('ol.steps', {}, history.map(revision)),
  ];
}

async function conversation({ session, turn, quote, agent }, radius) {
  const turns = await call('transcript', { session, around: turn, radius }).catch(() => [{ turn, speaker: 'human', text: quote ?? '' }]);
  const bubble = (one) => {
    const at = one.turn === turn && quote ? one.text.indexOf(quote) : -1;
    const cut = (text) => (text.length > TURN_CHARS ? `${text.slice(0, TURN_CHARS)}…` : text);
    const words = at < 0 ? cut(one.text) : [one.text.slice(Math.max(at - TURN_CHARS, 0), at), h('mark', {}, quote), cut(one.text.slice(at + quote.length))];
    return h(`div.turn.${one.speaker}`, {}, h('div.meta', {}, SPEAKERS[one.speaker]), h('div.words', {}, words));
  };
  return [turns.map(bubble), h('p.meta', {}, [agent, turns[0]?.at && minute(turns[0].at), `session ${session}`].filter(Boolean).join(' · '))];
}

function actions(memory) {
  const { id, pinned, status } = memory;
  const button = (key, label, onclick) => h('button', { 'data-key': key, 'aria-keyshortcuts': key, onclick }, label);
  return h(
    'div.actions',
    {},
    button('e', 'Edit', () => edit(memory)),
    button('p', pinned ? 'Unpin' : 'Pin', () => change('pin', { id, unpin: pinned }, pinned ? 'Unpinned.' : 'Pinned. No dream will change it.')),
    status !== 'forgotten' && button('f', 'Forget', () => change('forget', { id }, 'Forgotten.')),
    status !== 'active' && button('r', status === 'candidate' ? 'Make active' : 'Restore', () => change('restore', { id }, 'It is active.')),
  );
}

function edit(memory) {
  editing = memory.id;
  latest += 1;
  const text = h('textarea', { rows: 4, required: true }, memory.text);
  const reason = h('textarea', { rows: 2 }, memory.reason);
  const type = h('select', {}, ['user', 'feedback', 'project', 'reference'].map((name) => h('option', { selected: name === memory.type }, name)));
  const tags = h('input', { value: memory.tags.join(', ') });
  const close = async () => {
    editing = null;
    await render(memory.id);
    root.querySelector('button')?.focus();
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const add_tags = tags.value.split(/[,，]/).map((tag) => tag.trim()).filter(Boolean);
    // Only what was touched is sent, so that a change made meanwhile stands.
    const touched = (field, old) => (field.value === (old ?? '') ? undefined : field.value);
    const remove_tags = memory.tags.filter((tag) => !add_tags.includes(tag));
    await change('edit', { id: memory.id, text: touched(text, memory.text), reason: touched(reason, memory.reason), type: touched(type, memory.type), add_tags, remove_tags }, 'Saved.');
    await close();
  };
  const onkeydown = (event) => {
    if (event.key === 'Escape' && !event.isComposing) close();
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
  };
  const fields = Object.entries({ Text: text, Why: reason, Type: type, 'Tags, with commas between': tags }).map(([label, field]) => h('label', {}, label, field));
  fill(root, h('form', { onsubmit, onkeydown }, fields, h('div.actions', {}, h('button.primary', {}, 'Save'), h('button', { type: 'button', onclick: close }, 'Cancel'))));
  text.focus();
}
