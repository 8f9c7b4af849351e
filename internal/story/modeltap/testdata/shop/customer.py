"""A simulated user that asks a model what to say, once."""
import json
import os
import sys
import urllib.request

if json.load(sys.stdin)["turn"] == 2:
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Play a customer."}]}
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode())
    print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
