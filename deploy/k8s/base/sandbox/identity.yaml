# So that no Sandbox gets the cloud identity or the rights of the namespace's default one.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jr2-sandbox
automountServiceAccountToken: false
