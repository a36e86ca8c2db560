// What the checked scripts use of flame.js, look.js and profile.js, which tsc is not given.

declare const ACTIVITIES: string[];
declare const ACTIVITY_COLOURS: string[];
declare const TIME: number, WEIGHT: number, THREAD: number, SPANS: number, ACTIVITY: number, LANE: number, SAMPLE_FIELDS: number;
declare const ROW_HEIGHT: number;
declare const MATCH_COLOUR: string;
declare const FlameGraph: {labelOf(frame: Partial<Frame>, room: number): string};

interface Palette {
  colourOf(frame: Partial<Frame>): string;
}

declare function element(id: string): HTMLElement;
declare function create(tag: string, text: string | null, styles?: Record<string, string>): HTMLElement;
declare function printable(text: string | null): string;
declare function spell(value: number, unit: string): string;
declare function percent(part: number, whole: number): string;
declare function sourceOf(frame: Frame): string;
declare function isDark(): boolean;
declare function themeColour(name: string): string;
declare function freshContext(canvas: HTMLCanvasElement): CanvasRenderingContext2D;
declare function showTooltip(event: MouseEvent, title: string | null, lines?: string[]): void;

/** The selected samples. `weights` has the self weight of each node. */
interface Chosen {
  weights: Float64Array;
  count: number;
  total: number;
  activities: number[];
  /** Whether nothing of the event is left out. */
  isWhole: boolean;
}

/** One event's samples and one of its trees. Node 0 is the root. */
interface Profile extends PageData, Omit<EventData, "samples"> {
  isRaw: boolean;
  samples: Float64Array;
  /** The field of a sample that has its node, which is 0 if this tree leaves the sample out. */
  nodeField: number;
  parents: Uint32Array;
  firstChildren: Uint32Array;
  nextSiblings: Uint32Array;
  /** The function of each node, and its site. */
  frames: Uint32Array;
  nodeSites: Uint32Array;
  under(functions: FunctionSet): Uint8Array;
  inherited(chosen: Chosen): Float64Array;
}
