"""Tool definitions, calls and answers, in the shapes of the OpenAI and Anthropic APIs."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from hutch._errors import InvalidError
from hutch._results import ToolResult

Shape: TypeAlias = Literal["openai", "openai-responses", "anthropic"]
Message: TypeAlias = dict[str, Any]


class ModelCall(NamedTuple):
    shape: Shape
    id: str
    name: str
    parameters: str


def wire_name(name: str) -> str:
    """Neither API takes a dot in a tool's name."""
    return name.replace(".", "__")


def define(shape: Shape, name: str, description: str, schema: str) -> Message:
    about = {"name": wire_name(name), "description": description}
    if shape == "openai":
        return {"type": "function", "function": about | {"parameters": json.loads(schema)}}
    if shape == "openai-responses":
        return {"type": "function", **about, "parameters": json.loads(schema), "strict": False}
    if shape == "anthropic":
        return about | {"input_schema": json.loads(schema)}
    raise InvalidError(
        f"there is no shape {shape!r}; use 'openai', 'openai-responses' or 'anthropic'"
    )


def _get(holder: object, key: str) -> Any:
    return holder.get(key) if isinstance(holder, Mapping) else getattr(holder, key, None)


def read_call(call: object) -> ModelCall:
    """`call` is a dictionary, or an object of one of the SDKs."""
    shape: Shape
    if _get(call, "type") == "tool_use":
        shape, id_key, body, parameters_key = "anthropic", "id", call, "input"
    elif _get(call, "type") == "function_call":
        shape, id_key, body, parameters_key = "openai-responses", "call_id", call, "arguments"
    elif _get(call, "function"):
        shape, id_key, body, parameters_key = "openai", "id", _get(call, "function"), "arguments"
    else:
        raise InvalidError(
            "that is no tool call; give one of a message's tool_calls, a function_call item or a "
            "tool_use block"
        )
    parameters = _get(body, parameters_key) or ""
    text = parameters if isinstance(parameters, str) else json.dumps(parameters)
    return ModelCall(shape, _get(call, id_key), str(_get(body, "name")), text)


def answer(call: ModelCall, result: ToolResult | str) -> Message:
    """A text in place of a result is a refusal."""
    text, is_error, images = (
        (result, True, [])
        if isinstance(result, str)
        else (result.content, result.is_error, result.images)
    )
    if call.shape == "anthropic":
        blocks: list[Message] = [{"type": "text", "text": text}] if text.strip() else []
        for mime_type, data in images:
            source = {"type": "base64", "media_type": mime_type, "data": data}
            blocks.append({"type": "image", "source": source})
        return {
            "type": "tool_result",
            "tool_use_id": call.id,
            "content": blocks,
            "is_error": is_error,
        }
    if images:
        text += f"\n[{len(images)} image(s) cannot be shown here]"
    if call.shape == "openai":
        return {"role": "tool", "tool_call_id": call.id, "content": text}
    return {"type": "function_call_output", "call_id": call.id, "output": text}
