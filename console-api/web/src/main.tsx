import { render } from 'preact';
import { arrive } from './auth/arrive';
import { App } from './shell/app';

// A sign-in link that is pasted into an open tab changes only the fragment.
addEventListener('hashchange', () => void arrive());

void arrive().then(() => render(<App />, document.body));
