#!/usr/bin/env bash
# Builds the image, pushes it to $REGISTRY, and prints the command that installs it.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! ${REGISTRY:-} =~ ^[a-z0-9][a-z0-9.:/_-]*$ || $REGISTRY == *://* ]]; then
    echo "Name your registry without a scheme, as in: make image REGISTRY=registry.example.com/platform" >&2
    exit 1
fi
builder=${BUILDER:-$(command -v docker podman buildah | head -n 1 || true)}
[[ $builder ]] || { echo "Building the image needs docker, podman or buildah on PATH." >&2; exit 1; }
repository=${REGISTRY%/}/sizewright
tag=$(sed -n 's/^version = "\(.*\)"$/\1/p' pyproject.toml)

"$builder" build --platform "${PLATFORM:-linux/amd64}" ${BASE_IMAGE:+--build-arg "BASE_IMAGE=$BASE_IMAGE"} \
    --tag "$repository:$tag" . >&2
"$builder" push "$repository:$tag" >&2

url=${PROMETHEUS_URL:-$(sed -n 's/^  url: //p' manifests/chart/values.yaml)}
echo "Pushed $repository:$tag. This installs it; prometheus.url is the address from within the cluster:" >&2
printf 'helm upgrade --install sizewright manifests/chart --namespace crane-system --create-namespace \\\n'
printf '  --set image.repository=%q --set image.tag=%q \\\n  --set-literal prometheus.url=%q\n' "$repository" "$tag" "$url"
