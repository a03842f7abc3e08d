// A real OpenID provider on a free loopback port. It prints its URL, and ends with its input.
// Its argument is JSON that maps each account's name to {groups, seconds}: the life of its ID tokens.
import { generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const accounts = JSON.parse(process.argv[2]);
const server = createServer().listen(0, '127.0.0.1');
await once(server, 'listening');
const issuer = `http://127.0.0.1:${server.address().port}`;

let key, serve;
let refreshes = 0;

// Grants outlast a rotation, since all providers of one process share a store.
function rotateKey() {
  key = { kid: randomUUID(), ...generateKeyPairSync('rsa', { modulusLength: 2048 }) };
  const provider = new Provider(issuer, {
    clients: [{
      client_id: 'jr2',
      application_type: 'native',
      token_endpoint_auth_method: 'none',
      redirect_uris: ['http://127.0.0.1/callback', 'http://127.0.0.1/'],
      grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'],
    }, {
      client_id: 'robot',
      client_secret: 'robot/secret+1?',
      redirect_uris: [],
      response_types: [],
      grant_types: ['client_credentials'],
    }],
    jwks: { keys: [{ ...key.privateKey.export({ format: 'jwk' }), kid: key.kid }] },
    // The Console calls from a port that is not known in advance.
    clientBasedCORS: () => true,
    cookies: { keys: ['for-tests-only'] },
    features: {
      deviceFlow: { enabled: true },
      revocation: { enabled: true },
      clientCredentials: { enabled: true },
      introspection: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ audience, scope: 'grants' }) },
    },
    claims: { openid: ['sub'], email: ['email'], groups: ['groups'] },
    conformIdTokenClaims: false,
    rotateRefreshToken: true,
    ttl: { IdToken: (_, token) => accounts[token.available.sub].seconds || 3600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, groups: accounts[sub].groups }),
    }),
  });
  provider.on('grant.success', (ctx) => { refreshes += ctx.oidc.params.grant_type === 'refresh_token'; });
  serve = provider.callback();
}

function mint(claims) {
  const signed = [JSON.stringify({ alg: 'RS256', kid: key.kid }), claims].map((part) => Buffer.from(part).toString('base64url')).join('.');
  return `${signed}.${sign('sha256', Buffer.from(signed), key.privateKey).toString('base64url')}`;
}

const controls = { '/test/rotate': rotateKey, '/test/mint': mint, '/test/refreshes': () => refreshes };

rotateKey();
server.on('request', async (request, response) => {
  const control = controls[request.url];
  if (!control) return serve(request, response);
  response.end(JSON.stringify(control(await text(request)) ?? null));
});
console.log(issuer);
process.stdin.on('end', () => process.exit()).resume();
