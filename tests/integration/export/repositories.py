"""Small repositories, and what the real programs build from them."""

import subprocess

import yaml

from localcluster import servers

OLD, NEW = {"cpu": "1", "memory": "256Mi"}, {"cpu": "250m", "memory": "256Mi"}
SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last line end": lambda text: f"---\n# é\n{text.rstrip()}".encode(),
}


def deployment(name="web", containers=("app",), requests=OLD, **metadata):
    members = [{"name": one, "image": "x", "resources": {"requests": dict(requests)}} for one in containers]
    spec = {"replicas": 2, "template": {"spec": {"containers": members}}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name, **metadata}, "spec": spec}


def write(root, files, save=str.encode):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
        (root / name).write_bytes(text.encode() if "templates/" in name else save(text))


def snapshot(root):
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()}


def changed_files(root, before):
    return {name for name, content in snapshot(root).items() if before.get(name) != content}


def _objects(program, *args):
    done = subprocess.run([servers.binary(program), *args], capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(done.stdout) if one}


def built(directory):
    return _objects("kustomize", "build", directory)


def rendered(chart, *values):
    return _objects("helm", "template", "web", chart, *(f"--values={one}" for one in values))


def resources(objects, name="web"):
    containers = objects["Deployment", name]["spec"]["template"]["spec"]["containers"]
    return {one["name"]: one.get("resources") for one in containers}
