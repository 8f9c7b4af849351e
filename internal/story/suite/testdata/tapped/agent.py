"""Asks the model once, and prints its answer."""
import http.client, json, os, urllib.parse

base = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
request = {"model": "m", "messages": [{"role": "user", "content": "Is it done?"}]}
connection = http.client.HTTPConnection(base.netloc)
connection.request("POST", base.path + "/chat/completions", json.dumps(request), {"Content-Type": "application/json"})
answer = json.load(connection.getresponse())["choices"][0]["message"]["content"]
print(answer)
