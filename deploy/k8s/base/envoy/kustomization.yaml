apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../service, network.yaml]
patches: [{ path: deployment.yaml }, { path: service.yaml }]
nameSuffix: -envoy
labels:
  - pairs: { app.kubernetes.io/name: envoy }
    includeSelectors: true
