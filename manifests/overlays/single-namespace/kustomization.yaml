apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# Name yours under `namespace:` in a kustomization that includes this one.
namespace: default
resources:
  - ../../base
components:
  - ../../components/single-namespace
