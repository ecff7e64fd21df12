// Figures and names in words, as the command line writes them.
import type { Crossing, SortKey } from "./model";

const COMMAS = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function withCommas(count: number): string {
  return COMMAS.format(count);
}

export function counted(count: number, noun: string): string {
  return `${withCommas(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(seconds: number): string {
  if (seconds >= 1) return `${seconds.toFixed(2)} s`;
  return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
}

export function byteSize(bytes: number): string {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

export function percent(part: number, whole: number): string {
  return `${whole > 0 ? (100 * part) / whole : 0}%`;
}

export function typeTitle(type: string): string {
  return type === "sql" ? "SQL" : capitalised(type);
}

export function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

export function keyText(key: SortKey): string {
  return key.order === "desc" ? `${key.field} desc` : key.field;
}

export function crossingText({ kind, keys }: Crossing): string {
  return `${kind} crossing${keys.length > 0 ? ` on ${keys.join(", ")}` : ""}`;
}
