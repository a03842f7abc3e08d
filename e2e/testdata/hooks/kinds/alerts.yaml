api: 1
webhook:
  token: { header: Authorization, prefix: "Bearer " }
  event: { path: state }
  id: { path: id }
  onBehalfOf: { path: by }
events:
  firing: {}
