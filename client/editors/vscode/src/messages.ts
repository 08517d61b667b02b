// The fields of memd.v1 that the extension reads.

export interface Memory {
  id: string;
  text: string;
  type: string;
  status: string;
  scope: string;
  said_at: string;
  pinned: boolean;
  reason?: string;
  sources: { quote?: string; agent?: string; file?: string }[];
}

export interface Gate {
  scope: string;
  open: boolean;
  sessions: number;
  min_sessions: number;
  hours: number;
  min_hours: number;
  summary: string;
}

export interface Status {
  reviews: number;
  /** Of the project that the request named. */
  gate?: Gate;
}

export interface Hit {
  kind: 'memory' | 'turn';
  id: string;
  text: string;
  said_at: string;
  session?: string;
  speaker?: string;
}

export interface Turn {
  speaker: string;
  text: string;
}

export interface Shown {
  memory: Memory;
  chain: Memory[];
}
