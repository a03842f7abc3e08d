# What stands around the Sandboxes. sandbox-manager makes their pods.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [identity.yaml, network.yaml]
