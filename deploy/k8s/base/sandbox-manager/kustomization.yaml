apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../service, role.yaml, network.yaml]
patches: [{ path: deployment.yaml }]
nameSuffix: -sandbox-manager
labels:
  - pairs: { app.kubernetes.io/name: sandbox-manager }
    includeSelectors: true
