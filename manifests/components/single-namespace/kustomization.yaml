# Namespaced objects only, and an operator that keeps to the namespace in which it runs.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Other installs share the CRDs and the namespace is the team's, so pruning this install must take neither.
  - target:
      kind: CustomResourceDefinition|Namespace
    patch: &delete |
      $patch: delete
      kind: any
      metadata: {name: any}
  - target:
      group: rbac.authorization.k8s.io
      name: sizewright-(cluster|aggregated|view)
    patch: *delete
  - target:
      kind: ClusterRole
      name: sizewright(-adopt)?
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: Role}
      - {op: add, path: /metadata/namespace, value: crane-system}
  - target:
      kind: ClusterRoleBinding
      name: sizewright(-adopt)?
    options: {allowKindChange: true}
    patch: |
      - {op: replace, path: /kind, value: RoleBinding}
      - {op: replace, path: /roleRef/kind, value: Role}
      - {op: add, path: /metadata/namespace, value: crane-system}
  - target:
      kind: Deployment
      name: sizewright
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: SIZEWRIGHT_WATCH_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
