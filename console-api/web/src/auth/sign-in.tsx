import { useEffect, useState } from 'preact/hooks';
import { api } from '../api/routes';
import type { Login } from '../api/shapes';
import { links } from '../links';
import { useAction } from '../state/action';
import { useResource } from '../state/resource';
import { useStore } from '../state/store';
import { Logo } from '../ui/icon';
import { Loaded, Refusal } from '../ui/notice';
import { useAccess } from './access';
import { tryToken } from './arrive';
import { signInProblem } from './credential';

/** Stands in place of the page that was asked for, whose address stays. */
export function SignIn() {
  const config = useResource('config', api.config);
  const problem = useStore(signInProblem);
  const observes = useAccess().can('observe');
  useEffect(() => {
    document.title = 'Sign in · jr2';
  }, []);
  return (
    <main class="sign-in">
      <div class="card stack">
        <Logo />
        <h1 tabIndex={-1}>Sign in to jr2</h1>
        <Refusal error={problem} />
        <Loaded from={config}>
          {({ login }) => (
            <>
              {login.map((each) => (
                <IssuerButton key={each.issuer + each.clientId} login={each} />
              ))}
              {login.length > 0 && <p class="divider">or</p>}
              <TokenForm primary={login.length === 0} />
            </>
          )}
        </Loaded>
        {observes && (
          <a href={links.workflows} onClick={() => signInProblem.set('')}>
            Only observe
          </a>
        )}
      </div>
    </main>
  );
}

function IssuerButton({ login }: { login: Login }) {
  const action = useAction<null>(async () => (await import('./oidc')).begin(login));
  return (
    <>
      <button
        type="button"
        class="primary"
        title={login.issuer}
        aria-busy={action.busy}
        onClick={() => action.run(null)}
      >
        Continue with {new URL(login.issuer).host}
      </button>
      <Refusal error={action.error} />
    </>
  );
}

function TokenForm({ primary }: { primary: boolean }) {
  const [token, setToken] = useState('');
  function onSubmit(event: Event) {
    event.preventDefault();
    signInProblem.set('');
    action.run(token.trim());
  }
  const action = useAction(tryToken);
  return (
    <form class="stack" onSubmit={onSubmit}>
      <div class="field">
        <label for="token">Token</label>
        <input
          id="token"
          type="password"
          autocomplete="off"
          required
          aria-describedby="token-hint"
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
        <p id="token-hint" class="hint">
          Paste a Caller's token, or run <code>jr2 console</code> for a link that signs you in.
        </p>
      </div>
      <Refusal error={action.error} />
      <button type="submit" class={primary ? 'primary' : undefined} aria-busy={action.busy}>
        Sign in with the token
      </button>
    </form>
  );
}
