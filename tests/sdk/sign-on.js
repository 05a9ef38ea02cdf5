// An OpenID Connect provider on loopback, and a proxy that ends TLS in front of the console.
//
//     node sign-on.js [FILE_WITH_KEY_AND_CERTIFICATE]
//
// It prints its ports as JSON. A POST of JSON to /control changes `settings`.
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import Provider from "oidc-provider";

// The library warns at each start that its store is only for tests.
console.warn = () => {};

const ACCOUNTS = {
  support: { email: "support@example.com", email_verified: true, groups: ["support", "everyone"] },
  lead: { email: "lead@example.com", email_verified: true, groups: ["support", "leads"] },
  outsider: { email: "outsider@example.com", email_verified: true, groups: ["everyone"] },
  unverified: { email: "lead@example.com", email_verified: false, groups: "support" },
};

const settings = {
  redirectUrl: "https://console.example/login/callback",
  // The admin port, as host:port.
  upstream: null,
  // Otherwise only the user-info endpoint has the claims.
  claimsInIdToken: false,
  // Laid over each ID token's claims, which are then signed again.
  changedClaims: null,
  signsWithUnknownKey: false,
  isDown: false,
};

let key = newKey();
let serveProtocol;
let provider;

function newKey() {
  return { kid: randomUUID(), ...generateKeyPairSync("rsa", { modulusLength: 2048 }) };
}

// Codes outlive this, since all providers of a process share one store.
function configure(issuer) {
  provider = new Provider(issuer, {
    clients: [{ client_id: "hookledger", client_secret: "secret+of/the=client", redirect_uris: [settings.redirectUrl] }],
    jwks: { keys: [{ ...key.privateKey.export({ format: "jwk" }), kid: key.kid }] },
    pkce: { required: () => true },
    claims: { email: ["email", "email_verified"], profile: ["preferred_username"], groups: ["groups"] },
    conformIdTokenClaims: !settings.claimsInIdToken,
    cookies: { keys: ["only for tests"] },
    features: { devInteractions: { enabled: false }, userinfo: { enabled: !settings.claimsInIdToken } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, ...ACCOUNTS[id] }) }),
  });
  provider.use(async (context, next) => {
    await next();
    if (context.body?.id_token) context.body.id_token = spoiled(context.body.id_token);
  });
  serveProtocol = provider.callback();
}

function spoiled(idToken) {
  if (!settings.changedClaims && !settings.signsWithUnknownKey) return idToken;

  const [header, payload] = idToken.split(".");
  const claims = { ...JSON.parse(Buffer.from(payload, "base64url")), ...settings.changedClaims };
  const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  const { privateKey } = settings.signsWithUnknownKey ? newKey() : key;
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

// The provider's own log-in page: a link for each account.
async function interact(request, response, accountId) {
  const { uid, params } = await provider.interactionDetails(request, response);
  if (!accountId) {
    const links = Object.keys(ACCOUNTS).map((id) => `<a href="/interaction/${uid}/${id}">${id}</a>`);
    response.setHeader("content-type", "text/html");
    response.end(`<link rel="icon" href="data:,">${links.join(" ")}`);
    return;
  }
  if (!ACCOUNTS[accountId]) {
    await provider.interactionFinished(request, response, { error: "access_denied" });
    return;
  }

  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

async function serve(request, response) {
  const [, first, , accountId] = request.url.split("/");
  if (first === "control") {
    const { rotatesKey, ...changes } = await json(request);
    Object.assign(settings, changes);
    if (rotatesKey) key = newKey();
    configure(provider.issuer);
    response.end();
  } else if (settings.isDown) {
    request.socket.destroy();
  } else if (first === "interaction") {
    await interact(request, response, accountId);
  } else {
    serveProtocol(request, response);
  }
}

// It adds no forwarding header, as a proxy that only ends TLS would not.
function forward(request, response) {
  const { method, headers } = request;
  const forwarded = http.request(`http://${settings.upstream}${request.url}`, { method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers);
    answer.pipe(response);
  });
  forwarded.on("error", () => response.destroy());
  request.pipe(forwarded);
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

const ports = { provider: await listen(http.createServer(serve)) };
configure(`http://127.0.0.1:${ports.provider}`);

const [pemFile] = process.argv.slice(2);
if (pemFile) {
  const pem = readFileSync(pemFile);
  ports.tls = await listen(https.createServer({ key: pem, cert: pem }, forward));
}
console.log(JSON.stringify(ports));
