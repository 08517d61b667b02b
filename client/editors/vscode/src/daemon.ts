// The connection to memd. It needs no editor, so tests drive it against a real daemon.

import { EventEmitter } from 'node:events';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import type { Hit, Memory, Shown, Status, Turn } from './messages';

const RETRY_MS = 1000;
const DEADLINE_MS = 30_000;

/** Where memctl would look. */
export function socketPath(env: NodeJS.ProcessEnv): string {
  const platform = process.platform === 'darwin' ? join(homedir(), 'Library/Application Support') : env.XDG_DATA_HOME || join(homedir(), '.local/share');
  return join(env.MEMD_HOME || join(platform, 'memd'), 'memd.sock');
}

/** Emits "change" when it connects, when the store changes, and when the daemon goes away. */
export class Daemon extends EventEmitter {
  isUp = false;
  private readonly service: grpc.ServiceDefinition;
  private readonly client: grpc.Client;
  private events?: grpc.ClientReadableStream<unknown>;
  private retry?: NodeJS.Timeout;

  constructor(socket: string) {
    super();
    const definitions = loadSync(join(__dirname, 'memd.proto'), { keepCase: true, defaults: true, longs: Number });
    this.service = definitions['memd.v1.Memd'] as grpc.ServiceDefinition;
    const options = { 'grpc.max_reconnect_backoff_ms': RETRY_MS, 'grpc.max_receive_message_length': -1, 'grpc.enable_http_proxy': 0 };
    this.client = new grpc.Client(`unix:${socket}`, grpc.credentials.createInsecure(), options);
    this.watch();
  }

  dispose(): void {
    clearTimeout(this.retry);
    this.events?.removeAllListeners('status').cancel();
    this.client.close();
  }

  status(folder: string): Promise<Status> {
    return this.call('Status', { folder });
  }

  list(folder: string): Promise<Memory[]> {
    return this.stream('List', { where: { folder } }).toArray();
  }

  async search(folder: string, query: string): Promise<Hit[]> {
    return (await this.call<{ hits: Hit[] }>('Search', { query, where: { folder }, limit: 20 })).hits;
  }

  show(id: string): Promise<Shown> {
    return this.call('Show', { id });
  }

  around(session: string, turn: string): Promise<Turn[]> {
    return this.stream('Transcript', { session, around: turn, radius: 4 }).toArray();
  }

  add(folder: string, text: string): Promise<Memory> {
    return this.call('Add', { folder, text });
  }

  forget(id: string): Promise<Memory> {
    return this.call('Forget', { id });
  }

  async report(): Promise<string> {
    return (await this.call<{ markdown: string }>('Report', {})).markdown;
  }

  private watch(): void {
    const note = (isUp: boolean): void => {
      if (isUp || this.isUp) {
        this.isUp = isUp;
        this.emit('change');
      }
    };
    this.events = this.stream('Watch', {});
    // Every end of the stream also comes as a status.
    this.events.on('data', () => note(true)).on('error', () => undefined);
    this.events.on('status', () => {
      this.retry = setTimeout(() => this.watch(), RETRY_MS);
      note(false);
    });
  }

  private method(name: string): grpc.MethodDefinition<object, unknown> {
    return this.service[name] as grpc.MethodDefinition<object, unknown>;
  }

  private stream(name: string, request: object): grpc.ClientReadableStream<unknown> {
    const { path, requestSerialize, responseDeserialize } = this.method(name);
    return this.client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request);
  }

  private call<Reply>(name: string, request: object): Promise<Reply> {
    const { path, requestSerialize, responseDeserialize } = this.method(name);
    return new Promise((resolve, reject) => {
      const done = (error: Error | null, reply: unknown): void => (error ? reject(error) : resolve(reply as Reply));
      this.client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, { deadline: Date.now() + DEADLINE_MS }, done);
    });
  }
}

/** An error in words for the user. */
export function explain(error: unknown): string {
  const { code, details, message } = error as grpc.ServiceError;
  return code === grpc.status.UNAVAILABLE ? 'memd is not running. Start it with `memctl start`.' : details || message;
}
