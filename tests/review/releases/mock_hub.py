"""A loopback mock of the Hugging Face Hub endpoints that publishing uses, for one dataset."""

import base64
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote, urlsplit

REPOSITORY = "team/voices"
TOKEN = "hf_test"


class MockHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.branches, self.tags, self.statuses = {"main": {}}, {}, {}
        self.commits_allowed = float("inf")
        self.visibility = None  # until the repository exists
        self.rate_limited_commits = 0

    def handle_api_request(self, method, path, body):
        if path == "/api/repos/create":
            self.visibility = self.visibility or json.loads(body)["visibility"]
            return 200, {"url": f"{self.url}/datasets/{REPOSITORY}"}
        if path == "/api/validate-yaml":
            return 200, {}
        if path == f"/api/datasets/{REPOSITORY}":
            return 200, {"id": REPOSITORY, "private": self.visibility == "private"}
        action, _, rest = path.removeprefix(f"/api/datasets/{REPOSITORY}/").partition("/")
        if action == "discussions":
            return self.handle_discussion(method, rest, body)
        if action == "preupload":
            files = json.loads(body)["files"]
            modes = [f | {"uploadMode": "regular", "shouldIgnore": False} for f in files]
            return 200, {"files": modes}
        if action == "commit":
            return self.handle_commit(self.branches[rest], body)
        if action == "tree":
            names = self.branches[rest]
            return 200, [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in names]
        if action == "refs":
            tags = [{"name": tag, "ref": tag, "targetCommit": "0"} for tag in self.tags]
            return 200, {"branches": [], "converts": [], "tags": tags}
        if action == "tag" and method == "DELETE":
            del self.tags[rest]
            return 200, {}
        if action == "tag" and json.loads(body)["tag"] in self.tags:
            return 409, {"error": "Tag reference exists already."}
        if action == "tag":
            self.tags[json.loads(body)["tag"]] = dict(self.branches[rest])
            return 200, {}
        return 404, {"error": f"no {method} {path}"}

    def handle_discussion(self, method, rest, body):
        number, _, action = rest.partition("/")
        if not number:
            number = str(len(self.statuses) + 1)
            self.statuses[number] = "draft"
            self.branches[f"refs/pr/{number}"] = dict(self.branches["main"])
        timestamp = "2027-01-01T00:00:00.000Z"
        if action == "status":
            status = self.statuses[number] = json.loads(body)["status"]
            event = {"id": "1", "type": "status-change", "createdAt": timestamp}
            return 200, {"newStatus": event | {"data": {"status": status}}}
        if action == "merge":
            if self.statuses[number] != "open":
                return 400, {"error": "Only an open pull request can be merged."}
            self.statuses[number] = "merged"
            self.branches["main"] = self.branches[f"refs/pr/{number}"]
        return 200, {
            "num": int(number),
            "title": "",
            "status": self.statuses[number],
            "isPullRequest": True,
            "createdAt": timestamp,
            "repo": {"name": REPOSITORY, "type": "dataset"},
            "changes": {"base": "refs/heads/main"},
            "filesWithConflicts": [],
            "events": [],
        }

    def handle_commit(self, files, body):
        if self.rate_limited_commits:
            self.rate_limited_commits -= 1
            return 429, {"error": "Too many requests."}
        if self.commits_allowed < 1:
            return 403, {"error": "The storage quota is used up."}
        self.commits_allowed -= 1
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        oid = "0" * 40
        return 200, {
            "commitUrl": f"{self.url}/datasets/{REPOSITORY}/commit/{oid}",
            "commitOid": oid,
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, payload = 401, {"error": "Invalid credentials."}
        if self.headers.get("Authorization") == f"Bearer {TOKEN}":
            path = unquote(urlsplit(self.path).path)
            status, payload = self.server.handle_api_request(self.command, path, body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(json.dumps(payload).encode())

    do_GET = do_DELETE = do_POST

    def log_message(self, *args):
        pass
