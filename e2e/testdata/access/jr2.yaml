name: access

secrets:
  - { name: HOOK_SECRET, value: the-hook-secret }

# Each token has a group of the same name and scopes.
callers:
  tokens:
    no-scope:
      may: {}
    other-workflow:
      may: &other-workflow { start: [lunch], read: [lunch], answer: [lunch], cancel: [lunch], steer: [lunch] }
    other-gate:
      may: &other-gate { answer: [{ workflow: merger, gates: [signing] }] }
    right:
      may: &right { start: [merger], read: [merger], answer: [{ workflow: merger, gates: [review] }], cancel: [merger], steer: [merger] }
  issuers:
    - issuer: https://id.example.com
      audience: jr2
      login: true
      groups: { other-workflow: *other-workflow, other-gate: *other-gate, right: *right }

hooks:
  github: { kind: github, secret: HOOK_SECRET }
