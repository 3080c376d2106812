apiVersion: v1
kind: ServiceAccount
metadata:
  name: sizewright
  namespace: crane-system
