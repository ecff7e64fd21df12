// The graph in a view that zooms and pans, by mouse, touch or keyboard.
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Plan } from "../model";
import { IconButton } from "../ui/controls";
import { type Drawing, draw, neighbour } from "./layout";
import { Sheet } from "./sheet";
import { useViewport, type Viewport } from "./viewport";

const ZOOM_STEP = 1.25;
/** Below this zoom, a node shows only its name, in larger letters. */
const FAR = 0.55;
const FEWEST_NODES_MAPPED = 12;
const MAP = { width: 140, height: 140 };

function MiniMap({ drawing, viewport }: { drawing: Drawing; viewport: Viewport }) {
  const { width, height } = drawing;
  const { seen } = viewport;
  if (seen.width >= width && seen.height >= height) return null;
  const scale = Math.min(MAP.width / width, MAP.height / height);
  const follow = (event: PointerEvent & { currentTarget: SVGSVGElement }) => {
    if (event.buttons !== 1) return;
    const box = event.currentTarget.getBoundingClientRect();
    viewport.centre(
      ((event.clientX - box.left) / box.width) * width,
      ((event.clientY - box.top) / box.height) * height,
    );
  };
  return (
    <svg
      class="minimap"
      width={Math.max(width * scale, 40)}
      height={Math.max(height * scale, 40)}
      viewBox={`0 0 ${width} ${height}`}
      preserveAspectRatio="none"
      aria-hidden="true"
      onPointerDown={follow}
      onPointerMove={follow}
    >
      {drawing.nodes.map(({ node, left, top, ...box }) => (
        <rect
          key={node.name}
          class={node.effect.kind}
          x={left}
          y={top}
          width={box.width}
          height={box.height}
        />
      ))}
      <rect class="seen" x={seen.left} y={seen.top} width={seen.width} height={seen.height} />
    </svg>
  );
}

function Legend() {
  return (
    <ul class="legend" aria-label="Lines">
      <li class="ordered">sorted</li>
      <li class="per-file">in each file</li>
      <li class="unordered">no order</li>
    </ul>
  );
}

export function Canvas(props: {
  plan: Plan;
  selected: string | undefined;
  lit: readonly string[] | undefined;
  onSelect: (name: string) => void;
}) {
  const { selected, lit, onSelect } = props;
  const drawing = useMemo(() => draw(props.plan), [props.plan]);
  const viewport = useViewport(drawing);
  const { element, zoom, zoomBy, fit } = viewport;
  const [walkedTo, setWalkedTo] = useState<string>();
  const named = (name: string | undefined) => drawing.nodes.find(({ node }) => node.name === name);
  const current = named(walkedTo) ?? drawing.nodes[0];

  const reveal = (name: string | undefined) => {
    const { seen } = viewport;
    const box = named(name);
    if (!box) return;
    const across = box.left >= seen.left && box.left + box.width <= seen.left + seen.width;
    const down = box.top >= seen.top && box.top + box.height <= seen.top + seen.height;
    if (!across || !down) viewport.centre(box.left + box.width / 2, box.top + box.height / 2);
  };
  useLayoutEffect(() => setWalkedTo(selected), [selected]);
  useEffect(() => reveal(selected), [selected, drawing]);
  useEffect(() => reveal(lit?.[0]), [lit]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const next = current && neighbour(drawing, current, event.key);
    if (next) {
      setWalkedTo(next.node.name);
      element.current?.querySelectorAll("button")[drawing.nodes.indexOf(next)]?.focus();
    } else if (event.key === "+" || event.key === "=") zoomBy(ZOOM_STEP);
    else if (event.key === "-") zoomBy(1 / ZOOM_STEP);
    else if (event.key === "0") fit();
    else return;
    event.preventDefault();
  };
  const onWheel = (event: WheelEvent & { currentTarget: HTMLElement }) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = event.currentTarget.getBoundingClientRect();
    const turn = Math.max(-20, Math.min(20, event.deltaY));
    zoomBy(Math.exp(-turn / 100), { x: event.clientX - left, y: event.clientY - top });
  };
  const onPointerDown = (event: PointerEvent & { currentTarget: HTMLElement }) => {
    const { target, currentTarget: view } = event;
    const onPaper = target instanceof Element && !target.closest("button");
    const onScrollBar = target === view && event.offsetX >= view.clientWidth;
    const belowView = target === view && event.offsetY >= view.clientHeight;
    if (event.pointerType === "mouse" && onPaper && !onScrollBar && !belowView) {
      view.setPointerCapture(event.pointerId);
    }
  };
  const onPointerMove = (event: PointerEvent & { currentTarget: HTMLElement }) => {
    const view = event.currentTarget;
    if (view.hasPointerCapture(event.pointerId)) view.scrollBy(-event.movementX, -event.movementY);
  };

  // The same element is not drawn again, so scrolling a large graph costs nothing.
  const sheet = useMemo(
    () => (
      <Sheet
        drawing={drawing}
        marks={{ selected, current: current?.node.name, lit }}
        onSelect={onSelect}
      />
    ),
    [drawing, selected, current, lit, onSelect],
  );
  return (
    <>
      <div
        class="viewport"
        ref={element}
        role="application"
        aria-label="The graph. Arrow keys move between nodes; plus, minus and zero zoom."
        onScroll={viewport.look}
        onKeyDown={onKeyDown}
        onWheel={onWheel}
        onPointerDown={onPointerDown}
        onPointerMove={onPointerMove}
      >
        <div
          class="extent"
          style={{ width: `${drawing.width * zoom}px`, height: `${drawing.height * zoom}px` }}
        >
          <div class={zoom < FAR ? "sheet far" : "sheet"} style={{ "--zoom": zoom }}>
            {sheet}
          </div>
        </div>
      </div>
      <Legend />
      {drawing.nodes.length >= FEWEST_NODES_MAPPED && (
        <MiniMap drawing={drawing} viewport={viewport} />
      )}
      <div class="zoom">
        <IconButton icon="none" label="Zoom out" onClick={() => zoomBy(1 / ZOOM_STEP)} />
        <span>{Math.round(zoom * 100)}%</span>
        <IconButton icon="adds" label="Zoom in" onClick={() => zoomBy(ZOOM_STEP)} />
        <IconButton icon="fit" label="Show the whole graph" onClick={fit} />
      </div>
    </>
  );
}
