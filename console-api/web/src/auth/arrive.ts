import { statusOf } from '../api/client';
import { api } from '../api/routes';
import { links } from '../links';
import { navigate } from '../state/location';
import { messageOf } from '../ui/format';
import { askOtherTabs, credential, signIn, signInProblem } from './credential';

/** Completes the sign-in that the page's address carries, and takes its secret out of the address. */
export async function arrive(): Promise<void> {
  const link = new URLSearchParams(location.hash.slice(1)).get('link');
  const reply = new URLSearchParams(location.search);
  try {
    if (link) await redeem(link);
    else if (location.pathname === '/' && reply.has('state')) await returnFromIssuer(reply);
  } catch (error) {
    signInProblem.set(messageOf(error));
  }
  if (!credential.get()) askOtherTabs();
}

async function redeem(link: string): Promise<void> {
  navigate(location.pathname + location.search, 'replace');
  const session = await api.redeem(link).catch((error: unknown) => {
    if (statusOf(error) !== 401) throw error;
    throw new Error('This link has been used or has expired. Run "jr2 console" for a new one.');
  });
  signIn(session.token);
}

async function returnFromIssuer(reply: URLSearchParams): Promise<void> {
  const oidc = await import('./oidc');
  const pending = oidc.takePending();
  navigate(pending?.returnTo ?? links.home, 'replace');
  if (!pending) throw new Error('That sign-in began in another tab, or is over. Sign in again.');
  await tryToken(await oidc.finish(pending, reply));
}

/** Signs in with a token, if the Instance accepts it. */
export async function tryToken(token: string): Promise<void> {
  const unknown = new Error('The Instance does not accept that token.');
  // Anything else cannot stand in a header.
  if (!/^[!-~]+$/.test(token)) throw unknown;
  await api.whoami(token).catch((error: unknown) => {
    throw statusOf(error) === 401 ? unknown : error;
  });
  signIn(token);
}
