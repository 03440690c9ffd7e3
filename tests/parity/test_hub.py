"""vit22 and huggingface_hub each read what the other has downloaded, and converted files hold PyTorch's bits."""

import hashlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from safetensors import safe_open
from safetensors.torch import load_file, save_file

PROGRAM = Path(os.environ.get("VIT22_BUILD", "build")) / "vit22"
REPOSITORY, COMMIT = "owner/model", "1234567890" * 4


def convert(*words, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    result = subprocess.run([PROGRAM, "convert", *words], env=environment, capture_output=True, text=True, check=False)
    if "this build cannot download" in result.stderr:
        pytest.skip(result.stderr)
    assert result.returncode == 0, result.stderr


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.server.folder / self.path.rsplit("/", 1)[1]
        content = path.read_bytes() if path.exists() else b""
        self.send_response(200 if path.exists() else 404)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(content)))
        if not path.exists():
            self.send_header("X-Error-Code", "EntryNotFound")
        elif path.suffix == ".safetensors":
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        else:
            blob = b"blob %d\0" % len(content) + content
            self.send_header("ETag", f'"{hashlib.sha1(blob).hexdigest()}"')
        self.end_headers()
        return content

    def do_GET(self):
        self.server.downloads.append(self.path)
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    torch.manual_seed(0)
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32, image_size=8, patch_size=4
    )
    transformers.ViTForImageClassification(config).save_pretrained(folder, max_shard_size="10kB")
    transformers.ViTImageProcessor(size={"height": 8, "width": 8}).save_pretrained(folder)
    assert len(list(folder.glob("*.safetensors"))) > 1
    return folder


@pytest.fixture
def hub(checkpoint, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    huggingface_hub.close_session()  # a session keeps the proxies that it started with
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", True)  # it would ask the real hub
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.downloads = checkpoint, []
        server.endpoint = f"http://127.0.0.1:{server.server_port}"
        assert huggingface_hub.hf_hub_url(REPOSITORY, "file", endpoint=server.endpoint).startswith(server.endpoint)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
    huggingface_hub.close_session()


def python_download(hub, home, name, **options):
    path = huggingface_hub.hf_hub_download(
        REPOSITORY, name, endpoint=hub.endpoint, cache_dir=home / "hub", token=False, **options
    )
    return Path(path).read_bytes()


def test_python_reads_what_vit22_downloaded(hub, tmp_path):
    convert("-m", f"hf:{REPOSITORY}", "-o", tmp_path / "out", HF_ENDPOINT=hub.endpoint, HF_HOME=tmp_path)
    hub.downloads.clear()
    for path in hub.folder.iterdir():
        assert python_download(hub, tmp_path, path.name, local_files_only=True) == path.read_bytes()
        assert python_download(hub, tmp_path, path.name) == path.read_bytes()
    assert hub.downloads == []
    absent = huggingface_hub.try_to_load_from_cache(REPOSITORY, "model.safetensors", cache_dir=tmp_path / "hub")
    assert absent is huggingface_hub._CACHED_NO_EXIST
    report = huggingface_hub.scan_cache_dir(tmp_path / "hub")
    assert [repo.repo_id for repo in report.repos] == [REPOSITORY]
    assert report.warnings == []


@pytest.mark.parametrize("offline", ["0", "1"])
def test_vit22_reads_what_python_downloaded(hub, tmp_path, offline):
    for path in hub.folder.iterdir():
        python_download(hub, tmp_path, path.name)
    hub.downloads.clear()
    variables = {"HF_ENDPOINT": hub.endpoint, "HF_HOME": tmp_path, "HF_HUB_OFFLINE": offline}
    convert("-m", f"hf:{REPOSITORY}", "-o", tmp_path / "cached", **variables)
    convert("-m", hub.folder, "-o", tmp_path / "local", **variables)
    assert hub.downloads == []
    assert (tmp_path / "cached").read_bytes() == (tmp_path / "local").read_bytes()


@pytest.mark.parametrize(("name", "dtype"), [("f16", torch.float16), ("bf16", torch.bfloat16)])
def test_narrow_types_have_pytorchs_bits(tmp_path, name, dtype):
    """Random bits reach every exponent, and clearing the low ones makes ties."""
    convert("--arch", "micro", "-o", tmp_path / "new")
    with safe_open(tmp_path / "new", "pt") as file:
        metadata = file.metadata()
    torch.manual_seed(0)
    tensors = {}
    for key, tensor in load_file(tmp_path / "new").items():
        bits = torch.randint(-(2**31), 2**31, tensor.shape, dtype=torch.int32)
        values = torch.where(torch.rand(tensor.shape) < 0.5, bits, bits & ~0xFFF).view(torch.float32)
        tensors[key] = torch.where(values.to(dtype).isfinite(), values, tensor)
    save_file(tensors, tmp_path / "wide", metadata)

    convert("-m", tmp_path / "wide", "--dtype", name, "-o", tmp_path / "narrow")
    narrow = load_file(tmp_path / "narrow")
    assert narrow.keys() == tensors.keys()
    for key, tensor in tensors.items():
        assert narrow[key].dtype == dtype
        assert torch.equal(narrow[key].view(torch.int16), tensor.to(dtype).view(torch.int16)), key
