# Two child Machines, whose Gates share a name.
actors:
  check: { machine: { file: _check.yaml } }
type: parallel
states:
  legal: { invoke: { id: legal, src: check } }
  finance: { invoke: { id: finance, src: check } }
