// What the extension shows, as plain text.

import type { Memory, Shown, Status } from './messages';

export const day = (time: string): string => new Date(time).toLocaleDateString();

/** On one line, and so that `$(name)` does not become an icon. */
export const label = (text: string): string => text.replace(/\s+/g, ' ').slice(0, 300).replaceAll('$(', '$\u200b(');

/** A notification turns `[text](command:…)` into a link that runs it. */
export const inert = (text: string): string => text.replaceAll('](', ']\u200b(');

export function gateText({ gate, reviews }: Status): string {
  const waits = gate && `${gate.sessions}/${gate.min_sessions} sessions, ${Math.floor(gate.hours)}/${gate.min_hours} h`;
  const state = gate?.open ? 'ready to dream' : (waits ?? 'no sessions here');
  return `memd: ${state}${reviews > 0 ? `, ${reviews} to review` : ''}`;
}

/** The memories that name a file, the end of its path, or a folder above it. `file` is relative to the workspace. */
export function aboutFile(memories: Memory[], file: string): Memory[] {
  const names = (word: string): boolean => {
    const path = word.replace(/^\.\//, '').replace(/\.+$/, '');
    const isAbove = path.includes('/') && `/${file}`.includes(`/${path.replace(/\/\**$/, '')}/`);
    return isAbove || (/[./A-Z]/.test(path) && (`/${file}`.endsWith(`/${path}`) || path.endsWith(`/${file}`)));
  };
  return memories.filter((memory) => `${memory.text} ${memory.reason ?? ''}`.match(/[\w./*-]+/g)?.some(names));
}

export function describe({ memory, chain }: Shown): string {
  const sources = memory.sources.map((source) => (source.file ? `From ${source.file}` : `Said to ${source.agent}: ${source.quote}`));
  const links = chain.length > 1 ? ['', 'Chain of decisions:', ...chain.map((link) => `  ${day(link.said_at)}  ${link.status}: ${link.text}`)] : [];
  const facts = `${memory.status} ${memory.type} memory ${memory.id}, said on ${day(memory.said_at)}`;
  return [memory.text, ...(memory.reason ? [`Why: ${memory.reason}`] : []), '', facts, ...sources, ...links].join('\n');
}
