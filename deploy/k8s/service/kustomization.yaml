# What every service has. Each folder of ../base gives these its name, and adds what is its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml, identity.yaml, scaling.yaml]
