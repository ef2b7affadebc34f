"""Train every method on the built-in synthetic corpus, serve them, and turn the dial over HTTP."""

import json
import socket
import subprocess
import sys
import urllib.request

COMMAND = [sys.executable, "-m", "senti_ray"]
POST = "How was the concert last night?"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def ask(url, body=None):
    data = body and json.dumps(body).encode()
    with DIRECT.open(
        urllib.request.Request(url, data, {"Content-Type": "application/json"})
    ) as answer:
        return json.load(answer)


def show_replies(url):
    print(f"\nTrained on a synthetic corpus. Post: {POST}\n\nmethod         asked  got   reply")
    for method in ask(f"{url}/healthz")["methods"]:
        stops = {
            "persona": (0, 0.25, 0.5, 0.75, 1),
            "dial": (0, 0.25, 0.5, 0.75, 1),
            "base": (0.5,),
        }
        for sentiment in stops.get(method, (0, 1)):
            body = {"text": POST, "sentiment": sentiment, "method": method, "seed": 0}
            reply = ask(f"{url}/v1/reply", body)
            print(f"{method:<15}{sentiment:<7.2f}{reply['score']:<6.2f}{reply['text']}")


def main(run):
    subprocess.run([*COMMAND, "train", run], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = [*COMMAND, "serve", "--run", run, "--port", str(port)]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                print(line, end="", file=sys.stderr)
                if line.startswith("ready at "):
                    return show_replies(line.split()[-1])
            sys.exit("the server did not start")
        finally:
            server.terminate()
            server.communicate()


if __name__ == "__main__":
    main(sys.argv[1])
