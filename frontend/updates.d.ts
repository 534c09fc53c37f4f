// The JSON of live.Update, which the live view's websocket carries.

interface Update {
  queue: Progress[] | null;
  runs?: RunUpdate[];
  earlier?: RunUpdate[];
}

interface Progress {
  experiment: string;
  name: string;
  state: string;
  lane: string;
  arms: string[];
  wave: number;
  waves: number;
  looks_at?: number[];
  looks?: Look[];
  activity: string;
  bytes_done?: number;
  bytes_total?: number;
  launches_done: number;
  launches: number;
  fraction: number;
  seconds_left: number | null;
}

interface Look {
  waves: number;
  candidate: string;
  metric: string;
  change_pct: number | null;
  ci_low_pct: number | null;
  ci_high_pct: number | null;
  verdict: string;
}

interface RunUpdate {
  id: string;
  experiment: string;
  arm: string;
  wave: number;
  slot: number;
  pane: number;
  shares_cpu?: boolean;
  devices: string[] | null;
  status: string;
  phase: string;
  error?: string;
  gates?: { name: string; result: string; reason: string }[];
  limits?: { code: string; text: string }[];
  requests_done: number;
  planned: number;
  requests?: RequestUpdate[];
  samples?: Sample[];
  log?: string;
}

interface RequestUpdate {
  seq: number;
  phase: string;
  id: string;
  workload: string;
  held_out: boolean;
  sent_ms: number;
  at_ms?: number[];
  tokens?: number[];
  text?: string;
  figures?: Record<string, number | null>;
  result?: { ttft_ms: number | null; error: string | null };
}

interface Sample {
  at_ns: number;
  device: string;
  power_w: number | null;
  busy_pct: number | null;
  temperature_c: number | null;
  clock_mhz: number | null;
  memory_used_bytes: number | null;
  engine_memory_bytes?: number;
}
