// Search, "remember selection", and the read-only pages that they open.

import * as vscode from 'vscode';
import { type Daemon, explain } from './daemon';
import type { Hit } from './messages';
import { currentFolder } from './views';
import { day, describe, inert, label } from './wording';

const SCHEME = 'memd';

class Pages implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.path) ?? '';
  }

  /** Only the report is Markdown, and the daemon has escaped the user's text in it. */
  async open(name: string, text: string): Promise<void> {
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `/${name}` });
    this.texts.set(uri.path, text);
    this.changed.fire(uri);
    await (name.endsWith('.md') ? vscode.commands.executeCommand('markdown.showPreview', uri) : vscode.window.showTextDocument(uri));
  }
}

function complain(error: unknown): void {
  void vscode.window.showErrorMessage(inert(explain(error)));
}

function search(daemon: Daemon, open: (hit: Hit) => Promise<void>): void {
  const pick = vscode.window.createQuickPick<vscode.QuickPickItem & { hit: Hit }>();
  pick.placeholder = 'Search memories and past sessions';
  pick.onDidChangeValue(async (query) => {
    try {
      const hits = query.trim() ? await daemon.search(currentFolder(), query) : [];
      // The daemon also matches by meaning, so the picker must not filter by words again.
      const item = (hit: Hit) => ({ hit, label: label(hit.text), detail: `${hit.speaker ?? 'memory'}, ${day(hit.said_at)}`, alwaysShow: true });
      if (query === pick.value) pick.items = hits.sort((a, b) => a.kind.localeCompare(b.kind)).map(item);
    } catch (error) {
      pick.hide();
      complain(error);
    }
  });
  pick.onDidAccept(() => pick.selectedItems.forEach(({ hit }) => void open(hit).then(() => pick.hide(), complain)));
  pick.onDidHide(() => pick.dispose());
  pick.show();
}

async function remember(daemon: Daemon): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const text = editor?.document.getText(editor.selection).trim() || (await vscode.window.showInputBox({ prompt: 'Nothing is selected. What shall memd remember?' }));
  if (!text) return;
  const memory = await daemon.add(currentFolder(), text);
  const answer = await vscode.window.showInformationMessage(`Remembered: ${inert(label(memory.text))}`, 'Undo');
  if (answer) await daemon.forget(memory.id);
}

export function registerCommands(daemon: Daemon): vscode.Disposable[] {
  const pages = new Pages();
  const openMemory = async (id: string): Promise<void> => pages.open(`${id}.txt`, describe(await daemon.show(id)));
  const openHit = async ({ id, session }: Hit): Promise<void> => {
    if (!session) return openMemory(id);
    const turns = await daemon.around(session, id);
    await pages.open('session.txt', turns.map((turn) => `${turn.speaker}:\n${turn.text}`).join('\n\n'));
  };
  const commands: Record<string, (id: string) => Promise<void>> = {
    open: openMemory,
    search: async () => search(daemon, openHit),
    remember: () => remember(daemon),
    report: async () => pages.open('Dream report.md', await daemon.report()),
  };
  const registered = Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`memd.${name}`, (id: string) => run(id).catch(complain)));
  return [...registered, vscode.workspace.registerTextDocumentContentProvider(SCHEME, pages)];
}
