// What src/export/page/html.c writes into the page. Moments are in microseconds since the recording
// began, and lengths of time are in nanoseconds.

type Unit = "nanoseconds" | "bytes" | "events";
/** What the rows of a table stand for. */
type Grouping = "function" | "owner" | "module" | "package";
/** The numbers of some of `PageData.functions`. */
type FunctionSet = Set<number>;

interface Frame {
  name: string;
  kind: string;
  quality: string;
  /** These two are the rows that it counts towards; null if it is in none. */
  module: string | null;
  package: string | null;
  /** The row by owner, unless that is its own name. */
  owner?: string;
  file?: string;
  line?: number;
  /** A function has a second frame, with this set, for where it is a caller that was inferred. */
  inferred?: true;
}

/** A function's number, and one of its source lines. The file is an index into `files`. */
type Site = [func: number, file?: number, line?: number, text?: string];
type Marker = [time: number, text: string];
/** The counters say how much they grew since the process's previous row. */
type Figures = [time: number, process: number, allocated: number, collections: number,
  heap: number, peakHeap: number, peakLive: number];

interface EventData {
  name: string;
  unit: Unit;
  /** These five are from include/profile/event_traits.h. */
  noun: string;
  isSnapshot: boolean;
  lacksActivities: boolean;
  hasRetainers: boolean;
  seesWaiting: boolean;
  /** Set if it counts things, and has missed some. */
  isLowerBound?: boolean;
  /** Of a snapshot event, these two are about the census that is shown first. */
  eventSections: Section[];
  firstCensusNotices?: string[];
  /** Of a snapshot event. `bands` is empty if its censuses have none of their own. */
  history?: {bands: {name: string, package: string | null}[], censuses: Census[], shown: number};
  lost: number;
  lostWeight: number;
  losses: [time: number, count: number][];
  /** The node of `[lost]` in each tree. */
  lostNodes: [number, number];
  /** What the samples fall short of the event's own total by, and its node in each tree. */
  missingWeight: number;
  missingNodes: [number, number];
  notices: string[];
  threads: string[];
  /** Parent and site in turn: first as the report's tables charge stacks, then with every frame. */
  trees: [number[], number[]];
  /** profile.js lists the fields of each. A time counts from that of the sample before. */
  samples: number[];
  /** The report's own tables, where the trees had to be cut and no longer give them. */
  tables?: Record<Grouping, [functionOrName: number | string, self: number, total: number, inferred: number][]>;
}

/** See include/export/page/section.h. Without columns, each row has one figure. */
interface Section {
  title: string;
  columns: string[];
  rows: {name: string, figures: string[], note: string, link: Partial<State> | null}[];
  /** With those that were left out. */
  rowCount: number;
  sentences: string[];
}

interface Ending {
  process: number;
  time: number;
  text: string;
  isAbnormal: boolean;
}

interface SlowSpan {
  name: string;
  start: number;
  /** The start, as the report spells it. */
  began: string;
  total: number;
  outcome: string;
  parts: Record<string, number>;
  /** These two are 0 if they are not known. */
  thread: number;
  pid: number;
}

interface SpanRow {
  name: string;
  kind: string;
  /** These two are only of a route. */
  statuses?: Record<string, number>;
  hung_up?: number;
  /** The same figures, without the bits, for its slowest 1%. */
  slow?: SpanRow;
  count: number;
  total: number;
  p50: number;
  p99: number;
  max: number;
  unfinished: number;
  /** The time of each, longest first. */
  parts: Record<string, number>;
  /** The bits that mark the samples in these spans, and in their slowest 1%; 0 if none does. */
  bit: number;
  slowBit: number;
}

type PauseFigures = {count: number, total: number, p50: number, p99: number, max: number};
/** The waiting is the part that went on waiting for a thread to stop. */
type Pause = [time: number, length: number, generation: number | null, waiting: number];

interface CapabilityData {
  /** The index of the event whose samples fill the lanes. A sample's lane counts from 1. */
  event: number;
  lanes: [pid: number, capability: number][];
  /** Says so if some pauses were not seen. */
  estimates: string | null;
  pauseFigures: PauseFigures | null;
  /** Longest first. */
  pauses: Pause[];
  hasEveryPause: boolean;
}

interface Census {
  time: number;
  /** The name of its process, which a snapshot event has in place of a thread's. */
  process: string;
  processId: number;
  /** An index into the history's `bands`, a number of bytes and one of objects, in turn. */
  bands: number[];
  /** The rows of the metric topic "heap". */
  figures: Record<string, number | undefined>;
  /** Why it may be short, if it may. */
  doubt: string | null;
}

interface PageData {
  target: string;
  date: string | null;
  start: number;
  end: number;
  /** Less than `end - start` where several stretches were selected. */
  length: number;
  notices: string[];
  findings: {id: string, problem: string, remedy: string}[];
  functions: Frame[];
  files: string[];
  sites: Site[];
  events: EventData[];
  /** The index of the one that is shown first. */
  event: number;
  markers: Marker[];
  figures: Figures[];
  /** Over the whole page, as the report has them. */
  runtime?: Figures;
  productivity?: number;
  /** Set where the samples tell nothing of collections or C code. */
  seesOnlyHaskell?: boolean;
  spans: SpanRow[];
  slowest: SlowSpan[];
  /** The abnormal ones first. */
  endings: Ending[];
  sections: Section[];
  capabilities?: CapabilityData;
  /** Of a differential page, whose samples have the time 0 before and 1 after. */
  sides?: [string, string];
  /** For each side, the noise of sampling in a weight of 1. */
  unitNoise?: [number, number];
}
