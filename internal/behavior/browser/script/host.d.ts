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
};

type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

interface Settings {
  serial: number;
  /** The address that the runtime approved. */
  url: string;
  watches: { selector: string; text: boolean }[];
  denied: string[];
}

/** What a leaf is aimed at: an element, a point, or else whatever has the focus. */
interface Target {
  selector?: string;
  x?: number;
  y?: number;
}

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
  /** How the text is to be entered; absent when that is already done. */
  enter?: "insert" | "keys";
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
