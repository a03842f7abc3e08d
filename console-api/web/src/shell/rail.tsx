import { api, feeds } from '../api/routes';
import { useAccess } from '../auth/access';
import { signOut } from '../auth/credential';
import { links } from '../links';
import { useFeed, useResource } from '../state/resource';
import { nameOf } from '../ui/format';
import { Icon, IconButton, Logo } from '../ui/icon';
import { type Section, sections } from './pages';
import { ThemeButton } from './theme';

/** The navigation, and who is signed in. */
export function Rail({ current }: { current?: Section }) {
  const access = useAccess();
  const { caller } = access;
  return (
    <header class="rail">
      <a class="brand" href={links.home}>
        <Logo />
        jr2
      </a>
      <nav aria-label="Sections">
        {sections
          .filter((section) => section.offered(access))
          .map((section) => (
            <a key={section.href} href={section.href} aria-current={section === current ? 'page' : undefined}>
              <Icon name={section.icon} />
              {section.title}
              {section.href === links.inbox && <Waiting />}
            </a>
          ))}
      </nav>
      <div class="account">
        {caller ? (
          <bdi title={`Signed in as ${nameOf(caller)}`}>{nameOf(caller)}</bdi>
        ) : (
          <a href={links.signIn}>Sign in</a>
        )}
        <ThemeButton />
        {caller && <IconButton icon="leave" label="Sign out" onClick={signOut} />}
      </div>
    </header>
  );
}

/** Counts the Gates in the inbox, as far as one short page goes. */
function Waiting() {
  const inbox = useResource('inbox', () => api.inbox({ limit: 20 }));
  useFeed(feeds.inbox, inbox);
  if (!inbox.data?.gates.length) return null;
  return (
    <span class="count accent">
      {inbox.data.gates.length}
      {inbox.data.next && '+'}
    </span>
  );
}
