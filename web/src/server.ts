// Asking `headrace explore`. Addresses are relative, so each holds the page's token.
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Answer, Questions } from "./model";

type Verb = keyof Questions;

const TOO_LARGE = 413;
const SAVES_EVERY_MS = 400;

function failure(message: string): Answer {
  return { diagnostics: [{ severity: "error", code: "", text: `error: ${message}\n` }] };
}

async function ask(verb: Verb, body: string, signal: AbortSignal): Promise<Answer> {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(verb, { method: "POST", headers, body, signal });
    if (response.status === TOO_LARGE) return failure("the page can send at most 1 MB of YAML");
    if (!response.ok) return failure(`the server refused the request (${response.status})`);
    return await response.json();
  } catch {
    return failure("`headrace explore` does not answer; start it again and open its new address");
  }
}

export interface Asked<V extends Verb> {
  /** While `pending`, that to an earlier question. */
  answer: Questions[V][1] | undefined;
  pending: boolean;
}

/**
 * Asks whenever the question or `version` changes, and stops the work on the question before.
 * Without a question there is no answer.
 */
export function useAnswer<V extends Verb>(
  verb: V,
  question: Questions[V][0] | undefined,
  { version = 0, delayMs = 0 } = {},
): Asked<V> {
  const body = question && JSON.stringify(question);
  const key = `${version} ${body}`;
  const [last, setLast] = useState<{ key: string; answer: Answer }>();
  useLayoutEffect(() => {
    if (body === undefined) return setLast(undefined);
    const stop = new AbortController();
    const send = async () => {
      const answer = await ask(verb, body, stop.signal);
      if (!stop.signal.aborted) setLast({ key, answer });
    };
    // Even a timer of no time would wait until the page is painted.
    const timer = delayMs > 0 ? setTimeout(send, delayMs) : undefined;
    if (timer === undefined) send();
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [verb, body, key, delayMs]);
  if (body === undefined) return { answer: undefined, pending: false };
  return { answer: last?.answer, pending: last?.key !== key };
}

/** How often the opened pipeline's files were saved, and whether the server still tells. */
export function useSaves(watching: boolean): { saves: number; connected: boolean } {
  const [saves, setSaves] = useState(0);
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    if (!watching || !connected) return;
    const timer = setInterval(async () => {
      try {
        const count: number = await (await fetch("saves")).json();
        setSaves((before) => Math.max(before, count));
      } catch {
        setConnected(false);
      }
    }, SAVES_EVERY_MS);
    return () => clearInterval(timer);
  }, [watching, connected]);
  return { saves, connected };
}

export async function sampleFiles(): Promise<Record<string, string>> {
  return (await fetch("sample")).json();
}
