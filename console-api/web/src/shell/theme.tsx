import { IconButton } from '../ui/icon';

const key = 'jr2.theme';
const { dataset } = document.documentElement;
const system = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

dataset.theme = localStorage.getItem(key) ?? '';

/** Switches between light and dark. Back at the system's choice, the Console follows the system again. */
export function ThemeButton() {
  function toggle() {
    const next = (dataset.theme || system()) === 'dark' ? 'light' : 'dark';
    dataset.theme = next === system() ? '' : next;
    localStorage.setItem(key, dataset.theme);
  }
  return <IconButton icon="theme" label="Switch between light and dark" onClick={toggle} />;
}
