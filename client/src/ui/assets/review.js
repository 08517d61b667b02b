// The questions that dreams have left open.

import { EVERYWHERE, call, change } from './api.js';
import { badge, counted, day, fill, h, memoryLink, sentence } from './dom.js';

const MOST_SHOWN = 50;
const LABELS = { conflict: ['Earlier', 'Later'], duplicate: ['Would be merged', 'Would be kept'], knock_on: ['Note', 'Was', 'Now'] };

export const root = h('div.sheet');

function card(review, place) {
  const side = (memory, at) =>
    h('div.side', {}, h('div.meta', {}, LABELS[review.kind]?.[at] ?? 'Note', h('span', {}, day(memory.said_at)), memory.pinned && badge('pinned')), h('p.words', {}, memoryLink(memory.id, memory.text)));
  const answer = (accept) => () => change('answer', { id: review.id, accept }, accept ? 'Done.' : 'Noted. You will not be asked this again.');
  const unshown = review.memories.length - review.details.length;
  return h(
    'article.card',
    {},
    h('div.spread', {}, h('strong', {}, review.reason), h('span.meta', {}, review.details[0]?.project ?? 'global')),
    h('div.sides', {}, review.details.map(side), unshown > 0 && h('div.side', {}, `and ${unshown} more`)),
    review.advice && h('p.meta', {}, `The language model would ${review.advice} this.`),
    h(
      'div.actions',
      {},
      h('button.primary', { onclick: answer(true), 'data-key': place === 0 && 'y' }, sentence(review.proposal)),
      h('button', { onclick: answer(false), 'data-key': place === 0 && 'n' }, 'Leave as it is'),
    ),
  );
}

export async function render() {
  const reviews = await call('reviews', { where: EVERYWHERE });
  const intro = [`${counted(reviews.length, 'question')}. Nothing changes until you answer. `, h('kbd', {}, 'y'), ' and ', h('kbd', {}, 'n'), ' answer the first.'];
  fill(
    root,
    h('h1', {}, 'Review'),
    reviews.length === 0 ? h('p.empty', {}, 'Nothing needs you. When a dream is in doubt, it asks here.') : h('p.dim', {}, intro),
    reviews.slice(0, MOST_SHOWN).map(card),
  );
}
