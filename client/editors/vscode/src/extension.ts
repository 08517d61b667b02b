import * as vscode from 'vscode';
import { registerCommands } from './commands';
import { Daemon, socketPath } from './daemon';
import { registerViews } from './views';

export function activate(context: vscode.ExtensionContext): void {
  const daemon = new Daemon(vscode.workspace.getConfiguration('memd').get<string>('socket') || socketPath(process.env));
  context.subscriptions.push(daemon, ...registerViews(daemon), ...registerCommands(daemon));
}
