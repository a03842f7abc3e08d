import type { Fragment } from 'preact';
import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { AccessContext, loadAccess, useAccess } from '../auth/access';
import { credential, signInProblem } from '../auth/credential';
import { SignIn } from '../auth/sign-in';
import { links } from '../links';
import { navigate, useLocation } from '../state/location';
import { useResource } from '../state/resource';
import { useStore } from '../state/store';
import { messageOf } from '../ui/format';
import { Empty, Loaded } from '../ui/notice';
import { focusHeading, Page } from '../ui/page';
import { Text } from '../ui/text';
import { Toasts } from '../ui/toast';
import { Offline } from './offline';
import { pageAt, sections } from './pages';
import { Rail } from './rail';

export function App() {
  const token = useStore(credential);
  const access = useResource(`access ${token}`, () => loadAccess(token));
  if (!access.data) {
    return (
      <main class="sign-in">
        <Loaded from={access}>{() => null}</Loaded>
      </main>
    );
  }
  return (
    <AccessContext.Provider key={token} value={access.data}>
      <Screen />
    </AccessContext.Provider>
  );
}

function Screen() {
  const access = useAccess();
  const { pathname } = useLocation();
  const problem = useStore(signInProblem);
  const { section, page } = pageAt(pathname);
  const atHome = ['/', '/console', links.home, access.caller && links.signIn].includes(pathname);
  const home = sections.find((each) => each.offered(access));

  useLayoutEffect(() => {
    if (atHome && home) navigate(home.href, 'replace');
  }, [atHome, home]);

  const shown = useRef<string | undefined>(undefined);
  useEffect(() => {
    if (shown.current) {
      scrollTo(0, 0);
      focusHeading();
    }
    shown.current = atHome ? undefined : pathname;
  }, [pathname, atHome]);

  if (atHome && home) return null;
  if (!access.caller && (problem || !section?.offered(access))) return <SignIn />;
  return (
    <div class="shell">
      <button type="button" class="skip" onClick={focusHeading}>
        Skip to the page
      </button>
      <Rail current={section} />
      <main>
        <Offline />
        <Guard key={pathname}>{home ? (page ?? <NoSuchPage />) : <NoScope />}</Guard>
        <Toasts />
      </main>
    </div>
  );
}

/** Keeps a defect in one page from blanking the whole Console. */
const Guard: typeof Fragment = ({ children }) => {
  const [error] = useErrorBoundary(reportError);
  if (!error) return <>{children}</>;
  return (
    <Page title="Something went wrong">
      <Empty icon="alert" title="The Console could not show this page">
        {messageOf(error)}
      </Empty>
    </Page>
  );
};

function NoSuchPage() {
  return (
    <Page title="Not found">
      <Empty icon="search" title="There is no page at this address">
        <a href={links.home}>Go to the first screen</a>
      </Empty>
    </Page>
  );
}

function NoScope() {
  const why = useAccess().caller?.why;
  return (
    <Page title="No access">
      <Empty icon="lock" title="You are signed in, but have no scope">
        {why && <Text>{messageOf(why)}</Text>}
        <p>Ask whoever runs this Instance to give you one.</p>
      </Empty>
    </Page>
  );
}
