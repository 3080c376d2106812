# No write access to workloads or autoscalers: the advice stays in the Recommendations.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      group: rbac.authorization.k8s.io
      name: sizewright-adopt
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
  - target:
      kind: Deployment
      name: sizewright
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: SIZEWRIGHT_ADOPTION_TYPE, value: Status}
