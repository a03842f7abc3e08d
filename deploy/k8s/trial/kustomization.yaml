# For trying jr2 out: Postgres and Redis in the namespace, with no standby and no backup.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, postgres.yaml, redis.yaml, network.yaml]
labels:
  - pairs: { app.kubernetes.io/part-of: jr2 }
    includeSelectors: true
patches:
  - target: { kind: HorizontalPodAutoscaler }
    patch: "- {op: replace, path: /spec/minReplicas, value: 1}"
  # So that it fits on a laptop.
  - target: { kind: Deployment }
    patch: "- {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 100m}"
