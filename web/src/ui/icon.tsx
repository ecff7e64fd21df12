/** Strokes on a grid of 16. There is one for each type of node, under the type's name. */
const PATHS: Record<string, string> = {
  source: "M4 1.8h5l3.5 3.5v8.9H4zM9 1.8v3.5h3.5M6.2 8.5h4M6.2 11.2h4",
  transform: "M2 3h12L9.5 8.5v4L6.5 14V8.5z",
  route: "M8 2v4.5M8 6.5 3.5 11v3M8 6.5l4.5 4.5v3",
  merge: "M3.5 2v3L8 9.5 12.5 5V2M8 9.5V14",
  combine: "M2 8a4 4 0 1 0 8 0 4 4 0 0 0-8 0M6 8a4 4 0 1 0 8 0 4 4 0 0 0-8 0",
  composition: "M8 1.8l5.5 3v6.4l-5.5 3-5.5-3V4.8zM2.5 4.8 8 8l5.5-3.2M8 8v6.2",
  reshape: "M2 4.5h2.5l6 7H14M2 11.5h2.5l6-7H14M12 2.5l2 2-2 2M12 9.5l2 2-2 2",
  cull: "M2.5 3.5h11M2.5 8h4M2.5 12.5h4M9.5 8.5l4 4M13.5 8.5l-4 4",
  sort: "M2.5 4h3M2.5 8h5M2.5 12h7M12.5 3v10M10.8 11.2l1.7 1.8 1.7-1.8",
  limit: "M3 3.5h10M3 7h10M1.5 11h2.5M6.8 11h2.4M12 11h2.5",
  function: "M12 2.5c-3-.8-3.5 1-4 5.5s-1 6.3-4 5.5M5 6.8h6",
  sql: "M3 4c0-2.7 10-2.7 10 0S3 6.7 3 4v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0",
  aggregate: "M12.5 4.5v-2h-9L8.5 8l-5 5.5h9v-2",
  sink: "M8 2v7.5M5 6.8l3 3 3-3M2.5 10.5v3h11v-3",

  keeps: "M3 8.5l3.2 3.2L13 4.5",
  drops: "M4 4l8 8M12 4l-8 8",
  adds: "M8 3v10M3 8h10",
  none: "M4 8h8",

  brand: "M3.5 4.5h3.5M3.5 8h6.2M3.5 11.5h9",
  crossing: "M2.5 5.5h11M11 3l2.5 2.5L11 8M13.5 10.5h-11M5 8l-2.5 2.5L5 13",
  skip: "M3 3.5 8.5 8 3 12.5zM12 3.5v9",
  rewrite: "M9 1.8 3.5 9H8l-1 5.2L12.5 7H8z",
  measure: "M3 9a5 5 0 1 0 10 0A5 5 0 0 0 3 9M8 6.5V9l1.5 1.2M6.5 1.8h3",
  warning: "M8 2.2l6.3 11H1.7zM8 6.5v3M8 11.4v.1",
  error: "M2 8a6 6 0 1 0 12 0A6 6 0 0 0 2 8M6 6l4 4M10 6l-4 4",
  up: "M4 10l4-4 4 4",
  down: "M4 6l4 4 4-4",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  search: "M2.5 7a4.5 4.5 0 1 0 9 0 4.5 4.5 0 0 0-9 0M10.3 10.3 14 14",
  sun: "M5.5 8a2.5 2.5 0 1 0 5 0 2.5 2.5 0 0 0-5 0M8 1.5V3M8 13v1.5M1.5 8H3M13 8h1.5M3.4 3.4l1 1M11.6 11.6l1 1M3.4 12.6l1-1M11.6 4.4l1-1",
  moon: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
};

/** It only adorns: words beside it, or its button's label, give the meaning. */
export function Icon({ name }: { name: string }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name] ?? PATHS.none} />
    </svg>
  );
}
