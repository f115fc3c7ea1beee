import type { Dashboard } from "../panel";
import type { Link } from "../spec";

/** A block that takes part in more than drawing. */
export interface Drawn {
  follow?(link: Link): void;
  /** The view's Python, changed to give what the block shows now. */
  code?(base: string): string;
}

export interface Context extends Dashboard {
  tab: string;
  /** Aborted when the view is replaced. */
  signal: AbortSignal;
  /** Outlives the view, so that a table keeps its search and its order when the host changes. */
  memory: Map<string, unknown>;
  register(block: Drawn): void;
}
