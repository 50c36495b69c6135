"""The routes under `/v1/` and `/views/`, made from the questions' declarations.

Each passes uploads and words to the encoder, and then its question to a replica.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from inspect import Parameter as Argument
from inspect import Signature
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, File, Query, Request, Response, UploadFile
from pydantic import BaseModel, Field, create_model

from uiscope.errors import InputError
from uiscope.parameters import PLATFORM, Input, Parameter
from uiscope.queries.question import Question, declared_questions, find_question
from uiscope.service import limits
from uiscope.service.attention import SaliencyAnswer, SaliencyQuestion
from uiscope.service.backends import Backends
from uiscope.service.messages import AS_VIEW, Embedded, Reply
from uiscope.service.uploads import read_uploads

_Text = Annotated[str, Field(max_length=limits.CHARACTERS)]
_Files = Annotated[list[UploadFile], File(default_factory=list)]
_UPLOADED_SET = "screen"
_CACHE_BUSTER = Parameter("v", "the snapshot's number, or other text that lets a browser keep the picture")
_PICTURE_HEADERS = {"Cache-Control": "private, max-age=3600"}
_JPEG = {200: {"content": {"image/jpeg": {}}, "description": "A JPEG"}}


def build_router(backends: Backends) -> APIRouter:
    """Routes to `backends`: GET for every question and view, and POST too where it takes screenshots."""
    router, views = APIRouter(), APIRouter(include_in_schema=False)
    for question in map(find_question, declared_questions()):
        settings: dict[str, Any] = {"response_model": question.answer_type}
        if question.answer_type is bytes:
            settings = {"response_class": Response, "responses": _JPEG}
        tag = "Browsing" if " " in question.command else "Queries"
        for method in ["GET", "POST"] if _file_fields(question) else ["GET"]:
            files = _file_fields(question) if method == "POST" else {}
            router.add_api_route(
                f"/v1{question.route}",
                _endpoint(backends, question, files),
                methods=[method],
                name=question.command,
                summary=question.summary,
                tags=[tag],
                **settings,
            )
            if question.has_view:
                view = _endpoint(backends, question, files, as_view=True)
                views.add_api_route(f"/views{question.route}", view, methods=[method])

    @router.post(
        "/v1/saliency",
        summary="Predict where people will look.",
        response_model=SaliencyAnswer,
        tags=["Queries"],
    )
    async def saliency(
        request: Request, question: Annotated[SaliencyQuestion, Query()], image: list[UploadFile]
    ) -> Response:
        files = await read_uploads(request, image, limits.SALIENCY_FILES)
        return _respond(await backends.saliency.call("predict", question, files, backends.status.snapshot))

    router.include_router(views)  # Last, since routes are tried in order.
    return router


def _endpoint(
    backends: Backends, question: Question, file_fields: Mapping[Parameter, str], as_view: bool = False
) -> Callable[..., Awaitable[Response]]:
    required = {it.name for it in question.parameters if it.required}  # Any other is left out if empty.

    async def endpoint(request: Request, query: BaseModel, **files: list[UploadFile]) -> Response:
        values = query.model_dump(exclude_defaults=True).items()
        given = {name: value for name, value in values if value != "" or name in required}
        uploads = {parameter: files[field] for parameter, field in file_fields.items() if files[field]}
        given |= await _embed(backends, request, question, given, uploads)
        backend = backends.encoder if question.needs_text_model else backends.retrieval
        reply = await backend.call("ask", question.command, given | {AS_VIEW: as_view})
        if question.answer_type is bytes:
            # Without `v`, the address stays the same when the picture is replaced or erased.
            return _respond(reply, "image/jpeg", _PICTURE_HEADERS if given.get("v") else {})
        return _respond(reply, "text/html") if as_view else _respond(reply)

    # FastAPI reads an endpoint's parameters and files from its signature.
    kinds = {"request": Request, "query": Annotated[_query_model(question), Query()]}
    kinds |= dict.fromkeys(file_fields.values(), _Files)
    arguments = [Argument(name, Argument.KEYWORD_ONLY, annotation=kind) for name, kind in kinds.items()]
    endpoint.__signature__ = Signature(arguments)  # type: ignore[attr-defined]
    return endpoint


def _file_fields(question: Question) -> dict[Parameter, str]:
    """The parameters that take uploads, each with its field of the form."""
    return {
        parameter: parameter.name if parameter.input is Input.FILES else _UPLOADED_SET
        for parameter in question.parameters
        if parameter.input in (Input.FILES, Input.SET_OR_UPLOAD)
    }


def _query_model(question: Question) -> type[BaseModel]:
    """No parameter is ever read as a path, so those that would be are left out."""
    offered = [
        it
        for it in question.parameters
        if it.type is not Path and it.input not in (Input.FILES, Input.LOCATION)
    ]
    offered += [PLATFORM] * question.takes_screenshots + [_CACHE_BUSTER] * (question.answer_type is bytes)
    fields: dict[str, Any] = {parameter.name: _field(parameter) for parameter in offered}
    return create_model(question.command, __config__={"extra": "forbid"}, **fields)


def _field(parameter: Parameter) -> tuple[Any, Any]:
    kind: Any = _Text if parameter.type is str else parameter.type
    default, help = parameter.default, parameter.help
    if parameter.choices:
        kind = Literal[tuple(parameter.choices)]
    if parameter.type is int:
        kind = Annotated[int, Field(ge=parameter.least, le=parameter.most or limits.RESULTS)]
    if parameter.input is Input.SCREENS:
        help += ", as app/platform/version/name"
    if parameter.repeats:
        return list[kind], Field([], max_length=parameter.most or limits.REPEATS, description=help)
    if parameter.required and parameter.input is not Input.SET_OR_UPLOAD:
        default = ...
    return kind | None if default is None else kind, Field(default, description=help)


async def _embed(
    backends: Backends,
    request: Request,
    question: Question,
    given: Mapping[str, Any],
    uploads: Mapping[Parameter, Sequence[UploadFile]],
) -> dict[str, Any]:
    """What takes the place of each of the `given` parameters that a replica cannot use as it is."""
    sets = [it for it in question.parameters if it.input is Input.SET_OR_UPLOAD]
    for parameter in sets:
        if bool(given.get(parameter.name)) == (parameter in uploads):
            raise InputError(f"Either name a set with `{parameter.name}`, or POST `{_UPLOADED_SET}` files.")

    async def embed(parameter: Parameter) -> Any:
        value = given.get(parameter.name)
        if parameter in uploads:
            files, like_set = (
                await read_uploads(request, uploads[parameter]),
                sets and given.get(sets[0].name),
            )
            embedded: Embedded = await backends.encoder.call(
                "embed_screens", files, given.get(PLATFORM.name), like_set, question.needs
            )
            if parameter.input is Input.FILES and (rejected := embedded.value.rejected):
                raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in rejected))
            return embedded
        if parameter.input is Input.WORDS:
            return await backends.encoder.call("embed_texts", value)
        return list(map(parameter.parse, value or ()))

    special = [
        it
        for it in question.parameters
        if it in uploads or (it.input in (Input.WORDS, Input.SCREENS) and given.get(it.name))
    ]
    return dict(zip((it.name for it in special), await asyncio.gather(*map(embed, special)), strict=True))


def _respond(reply: Reply, media_type: str = "application/json", headers: Mapping[str, str] = {}) -> Response:
    return Response(reply.body, 200, {"Uiscope-Snapshot": str(reply.snapshot), **headers}, media_type)
