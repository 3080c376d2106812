# A tag such as v0.3.0 publishes the image and the chart to the registry in the variable REGISTRY, and attaches the
# wheel and the chart to the release.
name: Release
on:
  push:
    tags: ["v*"]
permissions: {}
jobs:
  publish:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: |
          version=${GITHUB_REF_NAME#v}
          grep --fixed-strings --line-regexp "version = \"$version\"" pyproject.toml
          grep --fixed-strings --line-regexp "appVersion: $version" manifests/chart/Chart.yaml
      - name: Run every check
        run: PATH="$PATH:$CONDA/condabin" .ci/run
      - name: Build the wheel and the chart
        run: |
          .venv/bin/pip wheel --no-deps --wheel-dir dist .
          sed --in-place "s|^  repository: sizewright$|  repository: $REGISTRY/sizewright|" manifests/chart/values.yaml
          helm package manifests/chart --destination dist
      - name: Push the image and the chart
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printf %s "$PASSWORD" | docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin
          printf %s "$PASSWORD" | helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin
          make image
          helm push dist/*.tgz "oci://$REGISTRY/charts"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
