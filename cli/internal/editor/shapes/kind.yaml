# Hook kinds. common.yaml explains the notation.
kind:
  api!: int -- The version of this format, which is 1.
  events!: map kindEvent -- The events that the service sends, by name.
  webhook: webhook -- The short form, in place of verify, decode, key and the rest.
  verify: verify -- How a request is proved. It must pass one verifier.
  probe: cel -- Whether an unsigned request only tests the address.
  decode: list decoding -- How the body becomes the payload. The first that holds wins.
  handshakes: list handshake -- The requests that the door answers by itself.
  key: cel -- The delivery's event key.
  id: cel -- The delivery's id, by which a repeat is known.
  onBehalfOf: cel -- The id of the person who acted. Take it only from what is signed.
  credentials: list text -- The paths of fields that never leave the door.
  envelopes: list envelope -- Answers in the service's own form. The first that holds wins.
  text: textRule -- How a person's text is cut and escaped.
  followUpHosts: list text -- The only hosts of follow-ups, as https://host.
  send: sendRule -- How jr2 hooks send plays the service.
  maxBody: int -- The size limit of a delivery, in bytes.
  deadline: duration -- How long the service waits for its answer.
  definitions: any -- A place for YAML anchors.

kindEvent:
  actions: enum any or list text or actionPrefix -- The actions that follow the event's name in its keys.
  payload: jsonSchema -- The schema of the payload.
actionPrefix:
  startsWith: text -- Takes any action that starts with this.

webhook:
  mac: shortMac -- A signature over the body.
  token: tokenVerifier -- A shared token, in place of mac.
  event!: some place -- Where the event key is. Several values are joined by dots.
  id: place -- Where the delivery's id is.
  onBehalfOf: place -- Where the id of the person who acted is.
shortMac:
  header!: text -- The header that has the signature.
  prefix: text -- What stands before the signature.
  algorithm: algorithm -- The hash. The default is sha256.
  encoding: encoding -- How the signature is written. The default is hex.
  secret: secretForm -- How the secret gives the key. The default is text.
place:
  header: text -- A header's name.
  path: text -- A path in the payload, such as alerts.0.state.

algorithm: enum sha1 sha256 sha512
encoding: enum hex base64
secretForm: enum text hex whsec
verify:
  mac: macVerifier -- A signature made with the Hook's secret.
  ed25519: signature -- A signature that the Hook's publicKey checks.
  token: tokenVerifier -- The Hook's secret itself, in a header.
signature: &signature
  signatures!: cel -- The list of the request's signatures.
  encoding!: encoding -- How a signature is written.
  signed!: list cel -- The parts that are signed, in order.
  timestamp: cel -- When the request was signed.
macVerifier:
  <<: *signature
  algorithm!: algorithm -- The hash.
  secret: secretForm -- How the secret gives the key. The default is text.
tokenVerifier:
  header!: text -- The header that has the token.
  prefix: text -- What stands before the token.

decoding:
  if: cel -- A condition on the request.
  json: cel -- The payload, as JSON text.
  object: cel -- The payload, as an object.
handshake:
  if!: cel -- A condition on the payload.
  status: int -- The answer's status. The default is 200.
  answer: cel -- The answer's JSON. With none, the body is empty.
envelope:
  if: cel -- A condition on the payload.
  status: int -- The answer's status. The default is 200.
  answer: cel -- The answer's JSON, made from text. With none, the body is empty.
  followUp: followUp -- A later request that carries the text.
followUp:
  url!: cel -- Its URL, from the payload.
  json!: cel -- Its body, made from text.
textRule:
  limit: int -- The most characters.
  escape: map text -- What stands for each character.
sendRule:
  headers: map cel -- The headers to send, by name.
  renew: list text -- The paths of the fields that hold the id.
