"""The images that the node has. No registry is at hand, so each is a disk of the guest."""

import hashlib
import io
import tarfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import orjson

from localcluster.api import Object
from localcluster.node import builds


@dataclass(frozen=True)
class Image:
    name: str
    recipe: builds.Recipe
    # Without one, it has the configuration that its recipe left.
    entrypoint: tuple[str, ...] = ()

    def configuration(self) -> Object:
        if self.entrypoint:
            return {"Entrypoint": self.entrypoint, "Env": ["PATH=/usr/bin"], "User": "65535:65535"}
        inspected: Object = orjson.loads((self.recipe.build() / "inspect.json").read_bytes())["OCIv1"]["config"]
        return inspected


PAUSE = Image("localhost/pause:1", builds.LOAD, ("/load",))
LOAD = Image("localhost/load:1", builds.LOAD, ("/load",))
REDIS = Image("localhost/redis:1", builds.DEBIAN, ("redis-server",))
# As with most Java images, nothing in a pod's spec shows that this is a JVM.
CATALOG = Image("localhost/catalog:1", builds.DEBIAN, ("java", "-cp", "/opt", "Catalog"))
SIZEWRIGHT = Image("localhost/sizewright:1", builds.SIZEWRIGHT)


def oci_archive(images: Iterable[Image]) -> bytes:
    """Each image has one layer, which only names the disk that the guest mounts in its place."""
    files = {"oci-layout": orjson.dumps({"imageLayoutVersion": "1.0.0"})}

    def add(kind: str, content: bytes) -> Object:
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    def add_image(image: Image) -> Object:
        layer = add("layer.v1.tar", tar({"disk": image.recipe.name.encode()}))
        rootfs = {"type": "layers", "diff_ids": [layer["digest"]]}
        # The comment gives images that are otherwise alike an id each.
        about = {"os": "linux", "architecture": "amd64", "history": [{"comment": image.name}]}
        config = add("config.v1+json", orjson.dumps(about | {"config": image.configuration(), "rootfs": rootfs}))
        manifest = add("manifest.v1+json", orjson.dumps({"schemaVersion": 2, "config": config, "layers": [layer]}))
        return manifest | {"annotations": {"io.containerd.image.name": image.name}}

    files["index.json"] = orjson.dumps({"schemaVersion": 2, "manifests": list(map(add_image, images))})
    return tar(files)


def tar(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()
