import { useEffect, useState } from "preact/hooks";
import { Icon } from "./icon";

const NOTICE_MS = 2000;

export function CopyButton({ text }: { text: string }) {
  const [notice, setNotice] = useState<string>();
  useEffect(() => {
    if (!notice) return;
    const timer = setTimeout(() => setNotice(undefined), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setNotice("Copied");
    } catch {
      setNotice("Not allowed");
    }
  };
  return (
    <button type="button" class="button" onClick={copy}>
      <Icon name={notice === "Copied" ? "keeps" : "copy"} />
      <span aria-live="polite">{notice ?? "Copy"}</span>
    </button>
  );
}
