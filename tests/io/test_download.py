"""Downloads from a loopback server. No test here holds the address of a real host."""

import hashlib
import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bandsift.errors import InputError
from bandsift.io import download
from bandsift.io.catalog import CatalogScene, read_catalog
from bandsift.io.download import cache_folder, fetch_scene

CUBE, LABELS = "SalinasA_corrected.mat", "SalinasA_gt.mat"


class Mirror(BaseHTTPRequestHandler):
    """Serves /BEHAVIOUR/NAME."""

    def do_GET(self):
        self.server.requests.append(self.path)
        _, behaviour, name = self.path.split("/")
        body = self.server.files[name]
        if behaviour == "forbidden":
            return self.send_error(403)
        if behaviour == "silent":
            return self.server.finished.wait(5)
        if behaviour == "wrong":
            body = b"<html>Please sign in</html>"
        self.server.meanwhile()
        self.send_response(200)
        if behaviour != "unsized":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if behaviour == "cut" else body)

    def log_message(self, *_):
        pass


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in files.items():
            archive.writestr(f"some folder/{name}", body)
    return buffer.getvalue()


@pytest.fixture(params=["made-up", "real"])
def server(request, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = {CUBE: b"cube" * 50_000, LABELS: b"labels"}
    sums = {name: hashlib.sha256(body).hexdigest() for name, body in files.items()}
    if request.param == "real":
        folder = request.getfixturevalue("shared") / "data" / "salinas_a"
        files = {name: (folder / name).read_bytes() for name in files}
        sums = {file.name: file.sha256 for file in read_catalog()["salinas-a"].files.values()}
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.sums = files | {"all.zip": zipped(files)}, sums
        server.requests, server.finished, server.meanwhile = [], threading.Event(), lambda: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


def scene_on(server, *mirrors, archives=()):
    def urls(behaviours, name):
        return [f"http://127.0.0.1:{server.server_port}/{how}/{name}" for how in behaviours]

    archive = {"name": "all.zip", "urls": urls(archives, "all.zip")} if archives else None
    cube, labels = (
        {"name": name, "sha256": server.sums[name], "urls": urls(mirrors, name), "archive": archive}
        for name in (CUBE, LABELS)
    )
    return CatalogScene(title="Salinas-A", credit="", class_names={}, cube=cube, labels=labels)


def assert_fetched(server, paths, cache, *others):
    assert paths == {"cube": cache / CUBE, "labels": cache / LABELS}
    assert all(path.read_bytes() == server.files[path.name] for path in paths.values())
    assert {path.name for path in cache.iterdir()} == {CUBE, LABELS, *others}


@pytest.mark.parametrize("first", ["forbidden", "cut", "wrong", "unsized"])
def test_mirrors_are_tried_in_turn_and_only_once(server, tmp_path, first):
    scene = scene_on(server, first, "good", "forbidden")
    assert_fetched(server, fetch_scene(scene, tmp_path), tmp_path)
    tried = [first] if first == "unsized" else [first, "good"]
    assert_fetched(server, fetch_scene(scene, tmp_path), tmp_path)
    assert server.requests == [f"/{how}/{name}" for name in (CUBE, LABELS) for how in tried]


def test_a_silent_mirror_times_out(server, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(InputError, match="timed out"):
        fetch_scene(scene_on(server, "silent"), tmp_path)


def test_when_all_fail_it_says_what_to_put_where(server, tmp_path):
    scene = scene_on(server, "forbidden", "cut", "wrong")
    with pytest.raises(InputError) as raised:
        fetch_scene(scene, tmp_path)
    places = [str(tmp_path / CUBE), str(tmp_path / LABELS)]
    for part in [*places, "HTTP 403", "cut the connection", "wrong checksum"]:
        assert part in str(raised.value)
    assert not list(tmp_path.iterdir())

    server.requests.clear()
    for name in (CUBE, LABELS):
        (tmp_path / name).write_bytes(server.files[name])
    assert_fetched(server, fetch_scene(scene, tmp_path), tmp_path)
    assert not server.requests


@pytest.mark.parametrize("name", [CUBE, "all.zip"])
def test_a_wrong_file_supplied_by_hand_is_left_alone(server, tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=f"{name} is not .* left as it is"):
        fetch_scene(scene_on(server, "good", archives=["good"]), tmp_path)
    assert (tmp_path / name).read_bytes() == b"mine"


def test_a_file_supplied_during_the_download_is_left_alone(server, tmp_path):
    server.meanwhile = lambda: (tmp_path / CUBE).write_bytes(b"mine")
    with pytest.raises(InputError, match="left as it is"):
        fetch_scene(scene_on(server, "good"), tmp_path)
    assert (tmp_path / CUBE).read_bytes() == b"mine"


def test_an_archive_comes_once_and_is_not_kept(server, tmp_path):
    scene = scene_on(server, archives=["wrong", "cut", "good"])
    assert_fetched(server, fetch_scene(scene, tmp_path), tmp_path)
    assert server.requests == ["/wrong/all.zip", "/cut/all.zip", "/good/all.zip"]


def test_an_archive_supplied_by_hand_is_used_and_kept(server, tmp_path):
    (tmp_path / "all.zip").write_bytes(server.files["all.zip"])
    paths = fetch_scene(scene_on(server, "good", archives=["good"]), tmp_path)
    assert_fetched(server, paths, tmp_path, "all.zip")
    assert not server.requests


def test_members_are_verified(server, tmp_path):
    server.files["all.zip"] = zipped({CUBE: b"another cube"})
    with pytest.raises(InputError, match=f"holds no {CUBE} with the right checksum"):
        fetch_scene(scene_on(server, archives=["good"]), tmp_path)
    assert not list(tmp_path.iterdir())


def test_two_runs_share_a_cache(server, tmp_path):
    both = threading.Barrier(2)
    server.meanwhile = lambda: both.wait(10)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(fetch_scene, [scene_on(server, "good")] * 2, [tmp_path] * 2))
    for paths in results:
        assert_fetched(server, paths, tmp_path)


def test_the_environment_names_the_cache(server, tmp_path, monkeypatch):
    monkeypatch.setenv("BANDSIFT_CACHE", str(tmp_path / "données partagées"))
    assert_fetched(server, fetch_scene(scene_on(server, "good")), tmp_path / "données partagées")
    monkeypatch.delenv("BANDSIFT_CACHE")
    assert "bandsift" in cache_folder().parts


def test_an_unwritable_cache_is_named(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Set BANDSIFT_CACHE"):
        fetch_scene(scene_on(server, "good"), tmp_path / "file" / "cache")


def test_a_misspelt_scene_is_corrected(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'pavia-centre'"):
        fetch_scene("pavia-center", tmp_path)
