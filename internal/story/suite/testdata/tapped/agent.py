"""Asks the model once, and prints its answer."""
import http.client, json, os, urllib.parse

base = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
tools = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]
request = {"model": "m", "tools": tools, "messages": [{"role": "user", "content": "Is it done?"}]}
connection = http.client.HTTPConnection(base.netloc)
connection.request("POST", base.path + "/chat/completions", json.dumps(request), {"Content-Type": "application/json"})
answer = json.load(connection.getresponse())["choices"][0]["message"]["content"]
print(answer)
