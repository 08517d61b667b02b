// The status bar and the two lists, kept in step with the daemon and the open file.

import * as vscode from 'vscode';
import { type Daemon, explain } from './daemon';
import type { Memory } from './messages';
import { aboutFile, day, gateText, label } from './wording';

/** A backfill sends events faster than a list is worth reading. */
const SETTLE_MS = 200;
/** The gate's hours pass without an event. */
const TICK_MS = 300_000;

/** The workspace folder of the open file, or else the first. */
export function currentFolder(): string {
  const open = vscode.window.activeTextEditor?.document.uri;
  return ((open && vscode.workspace.getWorkspaceFolder(open)) ?? vscode.workspace.workspaceFolders?.[0])?.uri.fsPath ?? '';
}

class MemoryList implements vscode.TreeDataProvider<Memory> {
  private memories: Memory[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;

  set(memories: Memory[]): void {
    this.memories = memories;
    this.changed.fire();
  }

  getChildren(parent?: Memory): Memory[] {
    return parent ? [] : this.memories;
  }

  getTreeItem(memory: Memory): vscode.TreeItem {
    return {
      id: memory.id,
      label: label(memory.text),
      description: memory.scope === 'global' ? 'global' : day(memory.said_at),
      tooltip: memory.text,
      iconPath: new vscode.ThemeIcon(memory.pinned ? 'pinned' : 'note'),
      command: { command: 'memd.open', title: 'Open', arguments: [memory.id] },
    };
  }
}

export function registerViews(daemon: Daemon): vscode.Disposable[] {
  const [workspace, file] = [new MemoryList(), new MemoryList()];
  const bar = vscode.window.createStatusBarItem('memd', vscode.StatusBarAlignment.Right);
  let timer: NodeJS.Timeout | undefined;
  let openFile = '';

  const refresh = async (): Promise<void> => {
    let memories: Memory[] = [];
    try {
      const [status, listed] = await Promise.all([daemon.status(currentFolder()), daemon.list(currentFolder())]);
      memories = listed;
      Object.assign(bar, { text: gateText(status), tooltip: 'The dream gate. Click for the latest report.', backgroundColor: undefined });
    } catch (error) {
      const backgroundColor = new vscode.ThemeColor('statusBarItem.warningBackground');
      Object.assign(bar, { text: daemon.isUp ? 'memd: failed' : 'memd: not running', tooltip: explain(error), backgroundColor });
    }
    // Opening a memory must not empty the list that it was chosen from.
    const uri = vscode.window.activeTextEditor?.document.uri;
    openFile = uri?.scheme === 'file' ? vscode.workspace.asRelativePath(uri, false) : openFile;
    workspace.set(memories);
    file.set(openFile ? aboutFile(memories, openFile) : []);
    await vscode.commands.executeCommand('setContext', 'memd.isUp', daemon.isUp);
  };
  const soon = (): void => {
    timer ??= setTimeout(() => {
      timer = undefined;
      void refresh();
    }, SETTLE_MS);
  };

  Object.assign(bar, { name: 'memd', command: 'memd.report' }).show();
  daemon.on('change', soon);
  soon();
  const tick = setInterval(soon, TICK_MS);
  return [
    bar,
    vscode.window.registerTreeDataProvider('memd.workspace', workspace),
    vscode.window.registerTreeDataProvider('memd.file', file),
    vscode.window.onDidChangeActiveTextEditor(soon),
    vscode.workspace.onDidChangeWorkspaceFolders(soon),
    new vscode.Disposable(() => [timer, tick].forEach(clearTimeout)),
  ];
}
