import { IconButton, type IconName } from './icon';
import { toast } from './toast';

/** Copies text, which what names. A page on plain http has no clipboard, and so no button. */
export function Copy({ text, what, icon = 'copy' }: { text: string; what: string; icon?: IconName }) {
  if (!isSecureContext) return null;
  const copy = () => void navigator.clipboard.writeText(text).then(() => toast(`Copied the ${what}.`));
  return <IconButton icon={icon} label={`Copy the ${what}`} onClick={copy} />;
}
