"""A scripted stand-in for a model, to try agent.py without one. It prints its base URL.

It makes the calls below in turn, whatever the task is. Their results are real."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

SQUARES = "print(sum(n * n for n in range(1, 101)))\n"
FETCH = "import urllib.request\nprint(urllib.request.urlopen('http://a.test/').read().decode())"
SCRIPT: list[tuple[str, dict[str, str]]] = [
    ("skill", {"skill": "analyse-data"}),
    ("write", {"file_path": "squares.py", "content": SQUARES}),
    ("bash", {"command": "python3 squares.py"}),
    ("exec", {"language": "python", "code": FETCH}),
]


def next_message(messages: list[dict[str, Any]]) -> dict[str, Any]:
    step = sum(message["role"] == "tool" for message in messages)
    if step >= len(SCRIPT):
        answers = {message.get("tool_call_id"): message["content"] for message in messages}
        return {
            "role": "assistant",
            "content": f"The script is over. The sum is {answers['call-2']}",
        }
    function = {"name": SCRIPT[step][0], "arguments": json.dumps(SCRIPT[step][1])}
    call = {"id": f"call-{step}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        choice = {"index": 0, "message": next_message(request["messages"])}
        self.wfile.write(json.dumps({"model": "scripted", "choices": [choice]}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Endpoint)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
