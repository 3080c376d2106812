# An Analytics in this namespace reaches all namespaces, so keep it to cluster administrators.
apiVersion: v1
kind: Namespace
metadata:
  name: crane-system
