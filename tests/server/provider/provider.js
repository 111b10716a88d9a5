// An OIDC provider on loopback. Whoever the `person` header describes is signed in, and consents.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [port, redirect, secret] = process.argv.slice(2);
const people = new Map();
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [{ client_id: "cauce", client_secret: secret, redirect_uris: [redirect] }],
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["preferred_username", "groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => people.get(accountId) }),
});
const callback = provider.callback();

createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return callback(request, response);
  const person = JSON.parse(request.headers.person);
  people.set(person.sub, person);
  const grant = new provider.Grant({ accountId: person.sub, clientId: "cauce" });
  grant.addOIDCScope("openid profile");
  const result = { login: { accountId: person.sub }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}).listen(port, "127.0.0.1", () => console.log("listening"));
