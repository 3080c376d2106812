# Written by `sizewright export`, which replaces or removes this file.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: []
patches:
- path: default_deployment_nginx-deployment.patch.yaml
  target:
    group: apps
    kind: Deployment
    name: nginx-deployment
    namespace: default
