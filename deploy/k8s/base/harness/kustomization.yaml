apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../service, network.yaml]
patches: [{ path: deployment.yaml }]
nameSuffix: -harness
labels:
  - pairs: { app.kubernetes.io/name: harness }
    includeSelectors: true
