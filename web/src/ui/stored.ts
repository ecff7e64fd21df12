// State that outlives a reload. Each tab has its own, so two tabs never overwrite each other's.
import { useLayoutEffect, useState } from "preact/hooks";

/** Raise it when a stored value changes its meaning. A value of another version is passed over. */
const VERSION = 1;

/** Gives the value if it has the right shape. What is stored may be anything. */
export type Revive<T> = (stored: unknown) => T | undefined;

export const asText: Revive<string> = (stored) => (typeof stored === "string" ? stored : undefined);

export function oneOf<T>(options: readonly T[]): Revive<T> {
  return (stored) => options.find((option) => option === stored);
}

function load(key: string): unknown {
  try {
    const { version, value } = JSON.parse(sessionStorage.getItem(key) ?? "");
    return version === VERSION ? value : undefined;
  } catch {
    return undefined;
  }
}

function save(key: string, value: unknown) {
  try {
    sessionStorage.setItem(key, JSON.stringify({ version: VERSION, value }));
  } catch {
    // The storage is full or turned off. The page works without it.
  }
}

/** As `useState`, starting from the stored value if there is a sound one. Without a name, it stores nothing. */
export function useStored<T>(name: string | false, revive: Revive<T>, first: T) {
  const key = name && `headrace ${name}`;
  const [value, setValue] = useState<T>(() => (key ? revive(load(key)) : undefined) ?? first);
  useLayoutEffect(() => {
    if (key) save(key, value);
  }, [key, value]);
  return [value, setValue] as const;
}
