// Asking `headrace explore`. Addresses are relative, so each holds the page's token.
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { Answer, Questions } from "./model";

type Verb = keyof Questions;

const TOO_LARGE = 413;
const SAVES_EVERY_MS = 400;
const RETRY_EVERY_MS = 1000;
const POLL_PATIENCE_MS = 10_000;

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

/** Undefined if the server does not tell. */
async function countSaves(): Promise<number | undefined> {
  try {
    const response = await fetch("saves", { signal: AbortSignal.timeout(POLL_PATIENCE_MS) });
    const count: unknown = await response.json();
    return typeof count === "number" ? count : undefined;
  } catch {
    return undefined;
  }
}

export interface Following {
  /** How often the opened pipeline's files were saved. */
  saves: number;
  /** Whether the last poll was answered. */
  connected: boolean;
  /** How often the server has answered again, after a poll that it did not answer. */
  returns: number;
}

export function useFollowing(watching: boolean): Following {
  const [following, setFollowing] = useState({ saves: 0, connected: true, returns: 0 });
  useEffect(() => {
    if (!watching) return;
    let stopped = false;
    const poll = async () => {
      const count = await countSaves();
      if (stopped) return;
      const connected = count !== undefined;
      setFollowing((before) => {
        const saves = count ?? before.saves;
        if (saves === before.saves && connected === before.connected) return before;
        const hasReturned = connected && !before.connected;
        return { saves, connected, returns: before.returns + Number(hasReturned) };
      });
      timer = setTimeout(poll, connected ? SAVES_EVERY_MS : RETRY_EVERY_MS);
    };
    let timer = setTimeout(poll, SAVES_EVERY_MS);
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [watching]);
  return following;
}

export async function sampleFiles(): Promise<Record<string, string>> {
  return (await fetch("sample")).json();
}
