apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [envoy, authn, hookdoor, runhost, effector, harness, mcpbroker, console-api, sandbox-manager, sandbox, network.yaml]
configMapGenerator:
  # The OTEL_* variables of every service. Envoy's tracing is made from them too.
  - name: jr2-telemetry
labels:
  - pairs: { app.kubernetes.io/part-of: jr2 }
    includeSelectors: true
