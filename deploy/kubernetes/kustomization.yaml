# Three gateways and a Valkey. Create the secret "turnpike" first: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [gateway.yaml, valkey.yaml]
# A changed config gets a new name, so it is rolled out one replica at a time, and a bad one stops at the first.
configMapGenerator:
  - { name: turnpike, files: [turnpike.yaml] }
# Set newName to the registry that you pushed the image to.
images:
  - { name: turnpike, newName: turnpike, newTag: 0.2.0 }
