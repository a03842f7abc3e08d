apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../service, network.yaml]
patches: [{ path: deployment.yaml }]
nameSuffix: -mcpbroker
labels:
  - pairs: { app.kubernetes.io/name: mcpbroker }
    includeSelectors: true
