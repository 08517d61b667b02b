// How many memories were held, and how many had been retired, at even steps from the first to now.

import { day, h } from './dom.js';

const [WIDTH, HEIGHT, LEFT, TOP, BARS] = [880, 170, 52, 10, 40];
const WEEK_MS = 7 * 86_400_000;

export function chart(memories) {
  const now = Date.now();
  const isLive = (memory) => ['active', 'candidate'].includes(memory.status);
  const spans = memories.map((memory) => [Math.min(Date.parse(memory.said_at), now), isLive(memory) ? Infinity : Math.min(Date.parse(memory.changed_at), now)]);
  const start = spans.reduce((first, [said]) => Math.min(first, said), now - WEEK_MS);
  const top = Math.ceil(memories.length / 2) * 2;
  const y = (count) => TOP + HEIGHT * (1 - count / top);
  const width = (WIDTH - LEFT) / BARS;
  const bar = (_, at) => {
    const time = start + ((now - start) * (at + 1)) / BARS;
    const said = spans.filter(([from]) => from <= time);
    const held = said.filter(([, until]) => until > time).length;
    const part = (kind, from, to) => h(`rect.${kind}`, { x: LEFT + at * width, width: width - 3, y: y(to), height: y(from) - y(to) });
    return h('g', {}, h('title', {}, `${day(time)}: ${held} held, ${said.length - held} retired`), part('held', 0, held), part('retired', held, said.length));
  };
  const level = (count) => [h('line', { x1: LEFT, x2: WIDTH, y1: y(count), y2: y(count) }), h('text', { x: LEFT - 8, y: y(count) + 4, 'text-anchor': 'end' }, count.toLocaleString())];
  const date = (share, anchor) => h('text', { x: LEFT + share * (WIDTH - LEFT), y: y(0) + 20, 'text-anchor': anchor }, day(start + share * (now - start)));
  const label = `Since ${day(start)}, ${memories.filter(isLive).length} of ${memories.length} memories are still held`;
  return [
    h('div.meta', {}, h('span.key', {}, 'Held'), h('span.key.retired', {}, 'Retired')),
    h('svg.chart', { viewBox: `0 0 ${WIDTH} ${y(0) + 26}`, role: 'img', 'aria-label': label }, [0, top / 2, top].map(level), Array.from({ length: BARS }, bar), date(0, 'start'), date(0.5, 'middle'), date(1, 'end')),
  ];
}
