import { useState } from "preact/hooks";
import { useAnswer } from "../server";
import type { Shown } from "./details";

/** A run starts only when it is asked for, and its figures go once anything else is on show. */
export function useMeasuring({ saves, draft }: Shown, rewrite: boolean) {
  const subject = JSON.stringify([saves, draft, rewrite]);
  const [asked, setAsked] = useState<{ subject: string; runBodies: boolean; at: number }>();
  if (asked && asked.subject !== subject) setAsked(undefined);
  const current = asked?.subject === subject ? asked : undefined;
  const { answer, pending } = useAnswer(
    "measure",
    current && { yaml: draft, rewrite, run_bodies: current.runBodies },
    { version: current?.at },
  );
  return {
    answer,
    running: pending,
    start: (runBodies: boolean) => setAsked({ subject, runBodies, at: performance.now() }),
    stop: () => setAsked(undefined),
  };
}
