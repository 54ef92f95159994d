"""The official Python A2A client on `litesh-serve http`, over both bindings."""

import uuid

import httpx
from a2a import types
from a2a.client import ClientConfig, create_client
from a2a.client.errors import A2AClientError
from a2a.types import TaskState as State
from google.protobuf.json_format import MessageToDict, ParseDict

import support
import team


def request(part, task=None, **more):
    message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": [part]}
    if task:
        message |= {"taskId": task.id, "contextId": task.context_id}
    return ParseDict({"message": message, **more}, types.SendMessageRequest())


def rows(task):
    return MessageToDict(task.artifacts[0].parts[0].data)["rows"]


class JsonRpc(team.Case):
    binding = "JSONRPC"

    async def connect(self, headers=None, streaming=False):
        headers = self.authorization("writer") | (headers or {})
        http = await self.enterAsyncContext(httpx.AsyncClient(headers=headers, timeout=120, trust_env=False))
        config = ClientConfig(httpx_client=http, streaming=streaming, supported_protocol_bindings=[self.binding])
        return await create_client(self.url, config)

    async def send(self, client, *arguments, **more):
        [event] = [event async for event in client.send_message(request(*arguments, **more))]
        return event.task

    async def test_text_data_and_metadata(self):
        client = await self.connect()
        task = await self.send(client, {"text": "SELECT * FROM items"}, metadata={"limit": 1})
        self.assertEqual((task.status.state, rows(task)), (State.TASK_STATE_COMPLETED, [[1, "item 1"]]))
        self.assertIn("1|item 1", task.artifacts[0].parts[1].text)
        arguments = {"sql": "SELECT typeof(?)", "params": [7], "limit": 5}
        task = await self.send(client, {"data": {"tool": "query", "arguments": arguments}})
        self.assertEqual(rows(await client.get_task(types.GetTaskRequest(id=task.id))), [["integer"]])
        self.assertEqual((await client.list_tasks(types.ListTasksRequest())).total_size, 2)

    async def test_typed_values(self):
        client = await self.connect({"A2A-Extensions": "urn:litesh:a2a:typed-values:1"})
        task = await self.send(client, {"text": "SELECT 9007199254740993, 1, 1.0"})
        self.assertEqual([value["value"] for value in rows(task)[0]], ["9007199254740993", "1", "1.0"])

    async def test_no_and_yes(self):
        client = await self.connect()
        for answer, state, left in [("no", State.TASK_STATE_CANCELED, 300), ("yes", State.TASK_STATE_COMPLETED, 0)]:
            asking = await self.send(client, {"text": "DELETE FROM items"})
            self.assertEqual(asking.status.state, State.TASK_STATE_INPUT_REQUIRED)
            settled = await self.send(client, {"text": answer}, asking)
            self.assertEqual((settled.status.state, self.items()), (state, left))

    async def test_streaming_progress_and_cancelling(self):
        client = await self.connect(streaming=True)
        cancelled = None
        async for event in client.send_message(request({"text": support.ENDLESS_WRITE})):
            update = event.status_update
            if update.status.message.parts and not cancelled:
                cancelled = await client.cancel_task(types.CancelTaskRequest(id=update.task_id))
        self.assertEqual([cancelled.status.state, update.status.state], [State.TASK_STATE_CANCELED] * 2)
        self.assertEqual(self.items(), 300)

    async def test_a_wrong_token(self):
        client = await self.connect({"Authorization": "Bearer wrong"})
        with self.assertRaisesRegex(A2AClientError, "401"):
            await self.send(client, {"text": "SELECT 1"})


class Rest(JsonRpc):
    binding = "HTTP+JSON"
