// Each icon is one stroked path on a grid of 16.
const ring = 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0';
export const icons = {
  inbox: 'M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14',
  workflow: 'M2 2h5v4H2zM9 10h5v4H9zM4.5 6v3.5A2.5 2.5 0 0 0 7 12h2',
  runs: 'M6 4h8M6 8h8M6 12h8M2.5 4h.5M2.5 8h.5M2.5 12h.5',
  hook: 'M9 1.5 3 9h4.5L7 14.5 13 7H8.5z',
  audit: 'M8 1.5 13.5 3.5V8c0 3-2.3 5.3-5.5 6.5C4.8 13.3 2.5 11 2.5 8V3.5zM5.8 8l1.6 1.6L10.3 6.5',
  person: 'M10.7 5a2.7 2.7 0 1 1-5.4 0 2.7 2.7 0 0 1 5.4 0M3 14c0-2.5 2-4 5-4s5 1.5 5 4',
  agent: 'M8 1.5 9.7 6.3 14.5 8 9.7 9.7 8 14.5 6.3 9.7 1.5 8 6.3 6.3z',
  effect: 'M4 12 12 4M6 4h6v6',
  clock: `${ring}M8 4.5V8l2.3 1.5`,
  play: 'M4.5 2.5v11L13 8z',
  check: 'M3 8.5 6.5 12 13 4.5',
  cross: 'M4 4l8 8M12 4l-8 8',
  stop: `${ring}M3.8 3.8l8.4 8.4`,
  alert: 'M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.1',
  message: 'M2 3h12v8H7l-3 3v-3H2z',
  retry: 'M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2v3.5H10',
  search: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3 14 14',
  copy: 'M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3',
  link: 'M6.5 9.5l3-3M7 4.5l1-1a3.2 3.2 0 0 1 4.5 4.5l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1',
  plus: 'M8 3v10M3 8h10',
  minus: 'M3 8h10',
  fit: 'M2 6V2h4M10 2h4v4M14 10v4h-4M6 14H2v-4',
  target: 'M12 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M8 1.5V5M8 11v3.5M1.5 8H5M11 8h3.5',
  fold: 'M5 2.5l3 3 3-3M5 13.5l3-3 3 3',
  unfold: 'M5 5.5l3-3 3 3M5 10.5l3 3 3-3',
  theme: 'M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7z',
  leave: 'M6 2.5H2.5v11H6M6.5 8H14M11 5l3 3-3 3',
  box: 'M8 1.5 14 4.5v7l-6 3-6-3v-7zM2 4.5l6 3 6-3M8 7.5v7',
  terminal: 'M3 4l4 4-4 4M9 12h4',
  branch: 'M4.5 2v12M11.5 3v1.5c0 3.5-7 2-7 6',
  lock: 'M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7',
};

export type IconName = keyof typeof icons;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={icons[name]} />
    </svg>
  );
}

/** A button with only an icon, which label names. */
export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }) {
  return (
    <button type="button" class="icon-button" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Logo() {
  return (
    <svg class="logo" viewBox="0 0 32 32" aria-hidden="true">
      <rect width="32" height="32" rx="8" />
      <path d="M10 10h7a5 5 0 0 1 5 5v7" />
      <circle cx="10" cy="10" r="3.5" />
      <circle cx="22" cy="22" r="3.5" />
    </svg>
  );
}
