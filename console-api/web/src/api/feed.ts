// A feed is only a cue: whoever follows one reads the truth with a GET. So a page stays right when
// frames are lost, and polling can stand in for a feed that has no connection.
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { bearer } from './client';

/** Gets a frame, or nothing when it is merely time to look again. */
export type Listener = (frame?: EventSourceMessage) => void;

// A browser gives all tabs together six HTTP/1.1 connections to an origin. Feeds leave two free.
const connections = 4;
const pollVisible = 2_000;
const pollHidden = 60_000;
// A live feed sends a comment every 15 seconds.
const silence = 40_000;

const feeds = new Map<string, { listeners: Set<Listener>; stop: AbortController }>();

/** Follows a feed until the returned function is called. Followers of one URL share a connection. */
export function follow(url: string, listener: Listener): () => void {
  const feed = feeds.get(url) ?? { listeners: new Set<Listener>(), stop: new AbortController() };
  feed.listeners.add(listener);
  if (!feeds.has(url)) {
    feeds.set(url, feed);
    void attend(url, feed.stop.signal, (frame) => {
      for (const each of feed.listeners) each(frame);
    });
  }
  return () => {
    feed.listeners.delete(listener);
    if (feed.listeners.size > 0) return;
    feed.stop.abort();
    feeds.delete(url);
  };
}

async function attend(url: string, stop: AbortSignal, cue: Listener): Promise<void> {
  while (!stop.aborted) {
    const round = new AbortController();
    const end = () => round.abort();
    stop.addEventListener('abort', end, { signal: round.signal });
    document.addEventListener('visibilitychange', end, { signal: round.signal });

    if (!document.hidden) await withConnection(() => stream(url, round, cue));
    await pause(document.hidden ? pollHidden : pollVisible, round.signal);
    end();
    cue();
  }
}

/** Runs use if one of the connections that tabs share is free. */
async function withConnection(use: () => Promise<void>): Promise<void> {
  // Plain http has no locks, except on loopback. Such a page polls.
  if (!isSecureContext) return;
  for (let slot = 0; slot < connections; slot++) {
    const used = await navigator.locks.request(`jr2.feed.${slot}`, { ifAvailable: true }, async (lock) => {
      if (lock) await use();
      return lock !== null;
    });
    if (used) return;
  }
}

async function stream(url: string, round: AbortController, cue: Listener): Promise<void> {
  const watch = () => setTimeout(() => round.abort(), silence);
  let watchdog = watch();
  try {
    const response = await fetch(url, { headers: bearer(), signal: round.signal, cache: 'no-store' });
    if (!response.ok || !response.body) return;
    const parser = createParser({ onEvent: cue });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      parser.feed(chunk.value);
    }
  } catch {
    // The GET after the next cue reports the outage, if there is one.
  } finally {
    clearTimeout(watchdog);
  }
}

/** Waits, until signal aborts at the latest. */
export function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) resolve();
    signal?.addEventListener('abort', () => resolve(), { once: true });
    setTimeout(resolve, milliseconds);
  });
}
