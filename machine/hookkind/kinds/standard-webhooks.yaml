# Any sender that follows the Standard Webhooks specification.
api: 1

verify:
  mac:
    algorithm: sha256
    secret: whsec
    encoding: base64
    signatures: headers['webhook-signature'].split(' ').filter(s, s.startsWith('v1,')).map(s, s.substring(3))
    timestamp: headers['webhook-timestamp']
    signed: &signed ["headers['webhook-id'] + '.' + headers['webhook-timestamp'] + '.'", body]
  ed25519:
    encoding: base64
    signatures: headers['webhook-signature'].split(' ').filter(s, s.startsWith('v1a,')).map(s, s.substring(4))
    timestamp: headers['webhook-timestamp']
    signed: *signed

decode: [{ json: body }]

key: payload.?type
id: headers['webhook-id']

send:
  headers:
    Webhook-Id: id
    Webhook-Timestamp: timestamp
    Webhook-Signature: "(verifier == 'mac' ? 'v1,' : 'v1a,') + signature"

# The events are the sender's own.
events:
  "*": {}
