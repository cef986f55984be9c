"""Reads and writes through each family with the official client. The argument is its connect mode."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

MODE = sys.argv[1]


@asynccontextmanager
async def tools(family):
    connection = json.loads(os.environ["CONNECTIONS"])[family]
    headers = {"Authorization": f"Bearer {connection['token']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(connection["mcpUrl"], http_client=http), mode=MODE) as client,
    ):
        assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[MODE]

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            return result.structured_content

        yield call


async def main():
    async with tools("todo") as call:
        document = (await call("todo_list_documents"))["documents"][0]["documentId"]
        made = await call("todo_create_item", documentId=document, idempotencyKey=f"add {MODE}", title=MODE)
        await call("todo_set_done", documentId=document, idempotencyKey=MODE, item=made["item"]["ref"], done=True)
        assert (await call("todo_read", documentId=document, state="done"))["items"][-1]["title"] == MODE

    async with tools("kanban") as call:
        board = (await call("kanban_list_boards"))["boards"][0]["documentId"]
        await call("kanban_create_card", documentId=board, idempotencyKey=MODE, lane="Doing", title=MODE)
        assert MODE in [card["title"] for card in (await call("kanban_read", documentId=board))["lanes"][0]["cards"]]

    async with tools("workspace") as call:
        await call("write_document", path=f"{MODE}.md", content="# Café\n")
        assert (await call("read_document", path=f"{MODE}.md"))["content"] == "# Café\n"
        await call("create_record", title=MODE)
        assert MODE in [record["title"] for record in (await call("list_records"))["records"]]


asyncio.run(main())
