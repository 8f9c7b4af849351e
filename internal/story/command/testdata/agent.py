"""An agent with only the standard library. It makes the calls that the Story's `given` lists."""
import json
import os
import socket
import sys
import threading
import urllib.error
import urllib.parse
import urllib.request

task = json.load(sys.stdin)
url = os.environ["ETHOGRAM_MCP_URL"]
HEADERS = {"Content-Type": "application/json", "Accept": "application/json"}


def body(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def request(method, params, to=url):
    with urllib.request.urlopen(urllib.request.Request(to, body(method, params), HEADERS)) as reply:
        return json.load(reply)["result"]


def call(name, arguments):
    print(request("tools/call", {"name": name, "arguments": arguments})["content"][0]["text"], flush=True)


def send(name):
    """Sends a call and does not wait for its answer."""
    address, data = urllib.parse.urlparse(url), body("tools/call", {"name": name})
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST {address.path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: application/json\r\n"
                           f"Content-Length: {len(data)}\r\n\r\n".encode() + data)


def listing():
    for tool in request("tools/list", {})["tools"]:
        print(tool["name"], tool.get("description"), json.dumps(tool["inputSchema"], sort_keys=True))


def wrong_path():
    try:
        request("tools/list", {}, urllib.parse.urljoin(url, "/mcp"))
    except urllib.error.HTTPError as error:
        print(error.code)


def edit(path):
    with open(path, "a+") as file:
        file.write("!")
        file.seek(0)
        print(file.read())


def describe():
    with open(sys.argv[2]) as config:
        print(json.dumps(list(task)), sys.argv[1], json.load(config) == {"mcpServers": {"ethogram": {"type": "http", "url": url}}})


actions = {"call": call, "send": send, "list": listing, "wrong-path": wrong_path, "edit": edit, "describe": describe,
           "print": print, "fail": sys.exit, "flood": lambda: print("x" * (17 << 20)), "hang": threading.Event().wait}
if task["given"].get("connect", True):
    request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "py", "version": "1"}})
for action, *arguments in task["given"]["do"]:
    actions[action](*arguments)
