// Zooming and panning. The browser does the scrolling, so touch and scroll bars work as usual.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Box, Drawing } from "./layout";

const ZOOM = { least: 0.08, most: 1.6, comfortable: 0.85, legible: 0.62 };
const SCROLL_BAR = 16;

export interface Viewport {
  element: { current: HTMLDivElement | null };
  zoom: number;
  /** The part of the drawing that is in sight. */
  seen: Box;
  look: () => void;
  zoomBy: (factor: number, around?: { x: number; y: number }) => void;
  fit: () => void;
  centre: (x: number, y: number) => void;
}

export function useViewport(drawing: Drawing): Viewport {
  const element = useRef<HTMLDivElement>(null);
  const [zoom, setZoom] = useState(1);
  const [seen, setSeen] = useState<Box>({ left: 0, top: 0, width: 0, height: 0 });
  /** A point of the drawing, and where on the screen it must be once the zoom has changed. */
  const anchor = useRef<{ x: number; y: number; atX: number; atY: number } | null>(null);

  const inSight = (view: HTMLElement): Box => {
    // A drawing that is smaller than the view stands in its middle.
    const spare = (room: number, size: number) => Math.max(0, (room - size * zoom) / 2);
    return {
      left: (view.scrollLeft - spare(view.clientWidth, drawing.width)) / zoom,
      top: (view.scrollTop - spare(view.clientHeight, drawing.height)) / zoom,
      width: view.clientWidth / zoom,
      height: view.clientHeight / zoom,
    };
  };
  const look = () => element.current && setSeen(inSight(element.current));
  const fitting = (view: HTMLElement) =>
    Math.min(1, (view.offsetWidth - 2) / drawing.width, (view.offsetHeight - 2) / drawing.height);

  const zoomBy: Viewport["zoomBy"] = (factor, around) => {
    const view = element.current;
    if (!view) return;
    const { x: atX, y: atY } = around ?? { x: view.clientWidth / 2, y: view.clientHeight / 2 };
    const { left, top } = inSight(view);
    anchor.current = { x: left + atX / zoom, y: top + atY / zoom, atX, atY };
    setZoom(Math.min(Math.max(zoom * factor, Math.min(ZOOM.least, fitting(view))), ZOOM.most));
  };
  const centre = (x: number, y: number) => {
    const view = element.current;
    view?.scrollTo(x * zoom - view.clientWidth / 2, y * zoom - view.clientHeight / 2);
  };

  // It starts at the first Source, and no smaller than can be read.
  useLayoutEffect(() => {
    const view = element.current;
    const first = drawing.nodes[0];
    if (!view || !first || view.clientWidth === 0) return;
    const [atX, atY] = [view.clientWidth / 2, 32];
    anchor.current = { x: first.left + first.width / 2, y: first.top, atX, atY };
    const across = Math.min((view.offsetWidth - SCROLL_BAR) / drawing.width, ZOOM.comfortable);
    setZoom(Math.max(fitting(view), across >= ZOOM.legible ? across : ZOOM.comfortable));
  }, []);

  useLayoutEffect(() => {
    if (anchor.current) {
      const { x, y, atX, atY } = anchor.current;
      element.current?.scrollTo(x * zoom - atX, y * zoom - atY);
    }
    const observer = new ResizeObserver(look);
    if (element.current) observer.observe(element.current);
    // Later, as the first zoom is set in this same frame.
    const frame = requestAnimationFrame(() => {
      anchor.current = null;
    });
    return () => {
      observer.disconnect();
      cancelAnimationFrame(frame);
    };
  }, [zoom, drawing]);

  const fit = () => element.current && zoomBy(fitting(element.current) / zoom);
  return { element, zoom, seen, look, zoomBy, fit, centre };
}
