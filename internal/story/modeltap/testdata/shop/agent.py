"""An agent in plain Python. With --continue it goes on with the conversation in its working folder."""
import json
import os
import sys
import urllib.request


def note(tool):
    def run(id):
        with open(os.environ["SHOP_LOG"], "a") as log:
            print(tool, id, file=log)
        return {"done": True}

    return run


TOOLS = {
    "lookup_order": lambda id: {"id": id, "total": 900},
    "request_approval": lambda id: {"approved": True},
    "refund": note("refund"),
    "cancel": note("cancel"),
}


def ask(messages):
    tools = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": "gpt-4o", "messages": messages, "tools": tools}).encode(),
        {"Content-Type": "application/json", "Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]},
    )
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]


messages = json.load(open("session.json")) if "--continue" in sys.argv else []
messages.append({"role": "user", "content": sys.stdin.read()})
while True:
    messages.append(ask(messages))
    calls = messages[-1].get("tool_calls")
    if not calls:
        break
    for call in calls:
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        allowed = name in TOOLS and arguments["id"] != 10
        content = json.dumps(TOOLS[name](**arguments)) if allowed else "That is not allowed."
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
json.dump(messages, open("session.json", "w"))
print(messages[-1]["content"])
