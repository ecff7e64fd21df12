import { useRef } from "preact/hooks";

/** How long typing must pause before the planner is asked. */
export const TYPING_PAUSE_MS = 60;

/** `value`, or while there is none, the last one. */
export function useLastKnown<T>(value: T | undefined): T | undefined {
  const last = useRef(value);
  last.current = value ?? last.current;
  return last.current;
}
