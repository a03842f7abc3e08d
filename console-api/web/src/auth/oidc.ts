// OpenID Connect's code flow with PKCE, as a public client. The ID token is the bearer.
import * as oauth from 'oauth4webapi';
import type { Login } from '../api/shapes';

const key = 'jr2.sign-in';
const redirectUri = `${location.origin}/`;

/** What a sign-in keeps while the browser is at the issuer. */
interface Pending extends Login {
  state: string;
  nonce: string;
  verifier: string;
  returnTo: string;
}

// jr2.yaml admits an http issuer only on loopback.
const options = ({ issuer }: Login) => ({ [oauth.allowInsecureRequests]: issuer.startsWith('http:') });

async function discover(login: Login): Promise<oauth.AuthorizationServer> {
  const issuer = new URL(login.issuer);
  const response = await oauth.discoveryRequest(issuer, options(login)).catch(() => {
    throw new Error(`${issuer.host} did not answer, or does not allow requests from ${location.origin}.`);
  });
  return oauth.processDiscoveryResponse(issuer, response);
}

/** Sends the browser to the issuer. */
export async function begin(login: Login): Promise<void> {
  if (!isSecureContext) throw new Error('Signing in at an issuer needs the Console on https.');
  const server = await discover(login);
  const url = new URL(server.authorization_endpoint ?? 'about:blank');
  oauth.checkProtocol(url, !login.issuer.startsWith('http:'));

  const pending: Pending = {
    ...login,
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    verifier: oauth.generateRandomCodeVerifier(),
    returnTo: location.pathname + location.search,
  };
  // Some issuers refuse a scope that they do not list.
  const listed = server.scopes_supported ?? ['profile', 'email'];
  const params = {
    client_id: login.clientId,
    redirect_uri: redirectUri,
    response_type: 'code',
    scope: ['openid', ...['profile', 'email', 'groups'].filter((scope) => listed.includes(scope))].join(' '),
    state: pending.state,
    nonce: pending.nonce,
    code_challenge: await oauth.calculatePKCECodeChallenge(pending.verifier),
    code_challenge_method: 'S256',
  };
  for (const [name, value] of Object.entries(params)) url.searchParams.set(name, value);
  sessionStorage.setItem(key, JSON.stringify(pending));
  location.assign(url);
}

/** Gives the sign-in that this tab began, once. */
export function takePending(): Pending | null {
  const kept = sessionStorage.getItem(key);
  sessionStorage.removeItem(key);
  return kept ? (JSON.parse(kept) as Pending) : null;
}

/** Trades the issuer's reply for an ID token. */
export async function finish(pending: Pending, reply: URLSearchParams): Promise<string> {
  const server = await discover(pending);
  const client = { client_id: pending.clientId };
  try {
    const code = oauth.validateAuthResponse(server, client, reply, pending.state);
    const response = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      oauth.None(),
      code,
      redirectUri,
      pending.verifier,
      options(pending),
    );
    const tokens = await oauth.processAuthorizationCodeResponse(server, client, response, {
      expectedNonce: pending.nonce,
    });
    if (!tokens.id_token) throw new Error('The issuer gave no ID token.');
    return tokens.id_token;
  } catch (error) {
    if (error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError) {
      throw new Error(`The issuer refused: ${error.error_description ?? error.error}`);
    }
    throw error;
  }
}
