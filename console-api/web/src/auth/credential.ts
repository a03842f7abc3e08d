import { Store } from '../state/store';

const key = 'jr2.credential';

/** The bearer of each request. It lasts as long as a tab that holds it, and is never in localStorage. */
export const credential = new Store(sessionStorage.getItem(key));

/** Says why the person must sign in again. */
export const signInProblem = new Store('');

credential.watch(() => {
  const token = credential.get();
  if (token) sessionStorage.setItem(key, token);
  else sessionStorage.removeItem(key);
});

type Message = { type: 'ask' } | { type: 'offer'; token: string } | { type: 'sign-out' };

// A link from a chat opens in a new tab, which takes the credential of one that is open.
const tabs = new BroadcastChannel(key);
const tell = (message: Message) => tabs.postMessage(message);
let asked = false;

tabs.onmessage = ({ data }: MessageEvent<Message>) => {
  const token = credential.get();
  if (data.type === 'ask' && token) tell({ type: 'offer', token });
  if (data.type === 'sign-out') credential.set(null);
  if (data.type === 'offer' && asked && !token) {
    asked = false;
    credential.set(data.token);
  }
};

export function askOtherTabs(): void {
  asked = true;
  tell({ type: 'ask' });
}

export function signIn(token: string): void {
  signInProblem.set('');
  credential.set(token);
}

/** Signs out every tab. */
export function signOut(): void {
  credential.set(null);
  tell({ type: 'sign-out' });
}

/** Forgets a token that the Instance refused, unless another has taken its place. */
export function refused(token: string): void {
  if (credential.get() !== token) return;
  signInProblem.set('Your sign-in has ended. Sign in again to go on.');
  credential.set(null);
}
