# For a managed Postgres and Redis, with TLS at the edge and traces to a collector.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, network.yaml]
patches: [{ path: edge.yaml }]
configMapGenerator:
  - name: jr2-telemetry
    behavior: merge
    literals:
      - OTEL_EXPORTER_OTLP_ENDPOINT=http://otel-collector.observability.svc:4318
