// Talks to the daemon, and keeps a copy of the memories that follows its events.

import { toast } from './dom.js';

export const EVERYWHERE = { all_projects: true };
/** For an event that names more memories, the whole list is read again. */
const MOST_FETCHED = 25;

/** Every memory, by its id. */
export const memories = new Map();

async function post(name, request) {
  const response = await fetch(`api/${name}`, { method: 'POST', body: JSON.stringify(request) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function call(name, request = {}) {
  return (await post(name, request)).json();
}

/** Makes a change, says so, and offers to take it back. */
export async function change(name, request, done) {
  const before = memories.get(request.id)?.operation;
  const { operation } = await call(name, request);
  toast(done, operation && operation !== before && (() => undo(operation)));
}

export async function undo(id) {
  const reply = await call('undo', { id });
  const kept = reply.left_alone.length > 0 ? ['Later edits were left alone.'] : [];
  toast(['Undone.', ...kept, ...reply.warnings].join(' '));
}

async function absorb(events) {
  const ids = new Set(events.flatMap((event) => event.memories));
  if (ids.size > MOST_FETCHED || events.some((event) => ['ready', 'lagged'].includes(event.kind))) {
    const all = await call('list', { where: EVERYWHERE, status: 'all' });
    memories.clear();
    all.forEach((memory) => memories.set(memory.id, memory));
  } else {
    for (const id of ids) memories.set(id, (await call('show', { id })).memory);
  }
}

/** Runs for as long as the page is open, and connects again whenever the daemon comes back. */
export async function follow(onChange, onLink) {
  for (;;) {
    try {
      const reader = (await post('watch', {})).body.pipeThrough(new TextDecoderStream()).getReader();
      let rest = '';
      for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
        const lines = (rest + piece.value).split('\n');
        rest = lines.pop();
        await absorb(lines.map((line) => JSON.parse(line)));
        onLink('up');
        await onChange();
      }
      onLink('daemon');
    } catch (error) {
      // Only a request that nothing answered fails with a TypeError.
      onLink(error instanceof TypeError ? 'page' : 'daemon');
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
