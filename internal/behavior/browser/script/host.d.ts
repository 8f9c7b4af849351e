// The files of this folder are joined into one function (see script.go), which runs in each document before
// the page's own scripts. They share its scope, and these are its arguments.

/** Sends a message to the runtime. Only the top document may use it. */
declare const post: (message: string) => void;

/** The property of window under which the runtime reaches the script. */
declare const scriptName: string;

/** Null on the real clock. The epoch is the date at page time 0. */
declare const stepping: { seed: number; epoch: number } | null;

declare const limits: {
  /** Characters of JSON in one value, and in all the values of one frame. */
  value: number;
  frame: number;
  depth: number;
  telemetryKeys: number;
  handlers: number;
  elementText: number;
  message: number;
  /** Entries in each list of a description, and characters of its text. */
  listed: number;
  pageText: number;
  /** Matches of one step of a locator, and elements in one reading. */
  matches: number;
  read: number;
};

/** Evaluates the library in third_party, which most pages never need. */
declare function loadAccessibility(): Accessibility;

interface Accessibility {
  getRole(element: Element): string | null;
  computeAccessibleName(element: Element, options: { computedStyleSupportsPseudoElements: boolean; hidden: boolean }): string;
}

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

interface Settings {
  serial: number;
  /** The address that the runtime approved. */
  url: string;
  watches: Watch[];
  /** The watches that the tree computes as it runs. */
  computed: Watch[];
  readings: { key: string; source: string; query: Query; reading: Reading }[];
  denied: Denied[];
}

interface Watch {
  source: string;
  query: Query;
  text: boolean;
}

interface Denied {
  source: string;
  steps: Step[];
}

interface Point {
  x: number;
  y: number;
}

/** Where a document's viewport lies in the top one's. */
interface View extends Point {
  scaleX: number;
  scaleY: number;
}

/** A locator, or what is left of it inside a frame; see package locator. */
interface Query {
  parts: Step[][];
  strict: boolean;
  view?: View;
  /** What is wrong with it, or "", once that is known. */
  fault?: string;
}

interface Step {
  kind: string;
  value?: string;
  text?: TextMatch;
  index?: number;
  states?: Record<string, string>;
}

interface TextMatch {
  op: string;
  value: string;
  flags?: string;
}

/** A frame in which the runtime is to ask again, and what to ask there. */
interface Entry {
  frame: number;
  query: Query | Partial<Point>;
}

interface Found {
  matches: Element[];
  missed?: { step: Step; scopes: ParentNode[] };
  frame?: Element;
  enter?: Entry;
}

interface Reading {
  fields: { kind: string; name: string }[];
  /** The fields make an object. */
  named: boolean;
  all: boolean;
}

interface Typing {
  text: string;
  append: boolean;
  keys: boolean;
}

/**
 * Why the pointer goes to an element. Three purposes belong to a drag. "lift" finds the element to pick up.
 * "peek" finds the target before the press, without scrolling. "drop" finds the target after the press.
 */
type Purpose = "click" | "hover" | "lift" | "peek" | "drop";

/** The answer to one attempt at an action. With none of wait, fail and denied, it may go ahead. */
interface Attempt {
  wait?: string;
  /** The page could not be tried at all, so the wait says nothing about the element. */
  unready?: boolean;
  fail?: string;
  denied?: string;
  x?: number;
  y?: number;
  /** The page may poll the button once a frame instead of listening for clicks. */
  polled?: boolean;
  /** How the text or the files are to be entered; absent when there is nothing more to find out. */
  enter?: "insert" | "keys" | "chooser";
  /** The locator matches nothing. */
  missing?: boolean;
  into?: Entry;
  value?: unknown;
  visible?: boolean;
  text?: string;
}

interface Window {
  __BEHAVIOR_RUNTIME__?: {
    enabled: boolean;
    tickCount: number;
    currentStatus: string;
    activeNodePath: string;
    blackboard: Record<string, unknown>;
    tree: unknown;
    actions?: Record<string, unknown>;
  };
  __PUTERVISION_GAME_STATE__?: Record<string, unknown>;
  __PUTERVISION_TELEMETRY__?: {
    update(data: unknown): void;
    get(): Record<string, unknown>;
    clear(): void;
  };
}
