"""Carries out the plan on stdin with the official Python client, and prints what it saw."""

import json
import sys

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client

from mcp import Client, StdioServerParameters


def as_json(result):
    return result.model_dump(mode="json", by_alias=True)


async def give_up_at_first_heartbeat(client, command):
    with anyio.CancelScope() as impatience:

        async def give_up(progress, total, message):
            impatience.cancel()

        await client.call_tool("bash", {"command": command}, progress_callback=give_up)


async def carry_out(plan):
    if "url" in plan:
        http = httpx2.AsyncClient(headers=plan["headers"], timeout=60)
        server = streamable_http_client(plan["url"], http_client=http)
    else:
        server = StdioServerParameters(command=plan["command"], args=plan["args"])
    async with Client(server, mode=plan["mode"]) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        seen = {
            "revision": client.protocol_version,
            "instructions": client.instructions,
            "tools": tools,
            "prompt": as_json(await client.get_prompt(**plan["prompt"])),
            "results": {
                name: as_json(await client.call_tool(name, parameters))
                for name, parameters in plan["calls"]
                if name in tools
            },
        }
        await give_up_at_first_heartbeat(client, plan["endless"])
        seen["afterwards"] = as_json(
            await client.call_tool("bash", {"command": plan["afterwards"]})
        )
    return seen


print(json.dumps(anyio.run(carry_out, json.load(sys.stdin))))
