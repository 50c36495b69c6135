"""The routes under `/v1/`. Each passes uploads and words to the encoder, and its question to a replica."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Request, Response, UploadFile

from uiscope.errors import InputError
from uiscope.queries.apps import SimilarApps
from uiscope.queries.classify import Classification
from uiscope.queries.compare import Comparison
from uiscope.queries.consistency import Consistency
from uiscope.queries.diff import Diff
from uiscope.queries.info import Info
from uiscope.queries.screens import ScreenSearch
from uiscope.service import browsing, limits, pictures, questions
from uiscope.service.attention import SaliencyAnswer, SaliencyQuestion
from uiscope.service.backends import Backends
from uiscope.service.messages import Embedded, Reply
from uiscope.service.questions import ConsistencyQuestion, Question, ScreensQuestion, WithUploads
from uiscope.service.uploads import read_uploads

Endpoint = Callable[..., Any]
OptionalFiles = Annotated[list[UploadFile], File(default_factory=list)]

_PICTURE_SECONDS = 3600
_JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}, "description": "A JPEG"}}


def build_router(backends: Backends) -> APIRouter:
    router, ends = APIRouter(prefix="/v1"), _Endpoints(backends)

    def query(path: str, summary: str, result: type, **methods: Endpoint) -> None:
        for method, endpoint in methods.items():
            router.add_api_route(
                path, endpoint, methods=[method], summary=summary, response_model=result, tags=["Queries"]
            )

    def about_a_set(path: str, summary: str, kind: type, result: type) -> None:
        query(path, summary, result, GET=ends.stored(kind), POST=ends.uploaded(kind))

    def browse(path: str, summary: str, kind: type, result: type) -> None:
        router.get(path, summary=summary, response_model=result, tags=["Browsing"])(ends.stored(kind))

    def picture(path: str, summary: str, kind: type) -> None:
        add = router.get(path, summary=summary, response_class=Response, responses=_JPEG, tags=["Browsing"])
        add(ends.picture(kind))

    about_a_set("/apps/similar", "The apps most like a set", questions.AppsQuestion, SimilarApps)
    about_a_set("/compare", "Which screens of two sets match", questions.CompareQuestion, Comparison)
    about_a_set("/classify", "Zero-shot categories of a set", questions.ClassifyQuestion, Classification)
    about_a_set("/diff", "What changed from one set to another", questions.DiffQuestion, Diff)
    query("/screens/similar", "Search the screens", ScreenSearch, GET=ends.search, POST=ends.search_by_upload)
    query(
        "/consistency",
        "How consistent a set is, and whether drafts fit it",
        Consistency,
        GET=ends.stored(ConsistencyQuestion),
        POST=ends.drafts,
    )
    query("/saliency", "Where people will look", SaliencyAnswer, POST=ends.saliency)
    query("/info", "What is in the index", Info, GET=ends.stored(questions.InfoQuestion))
    browse("/apps", "Each app's newest version on each platform", browsing.AppsPage, browsing.Cards)
    browse("/sets", "Every version", browsing.SetsPage, browsing.Cards)
    browse("/facets", "The values to filter by", browsing.FacetsQuestion, browsing.Facets)
    browse("/set", "One set, with its screens and other versions", browsing.SetQuestion, browsing.SetDetail)
    browse("/screens", "Screens by name", browsing.ScreensPage, browsing.Screens)
    browse("/screen", "One screen's size and attention", pictures.ScreenQuestion, pictures.ScreenDetail)
    picture("/thumbnail", "A screen's picture", pictures.ThumbnailQuestion)
    picture("/overlay", "A screen under its attention map", pictures.OverlayQuestion)
    return router


class _Endpoints:
    """FastAPI reads each endpoint's parameters and files from its annotations."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends

    def stored(self, kind: Any) -> Endpoint:
        async def by_name(question: Annotated[kind, Query()]) -> Response:
            return await self._ask(question)

        return by_name

    def uploaded(self, kind: Any) -> Endpoint:
        async def by_upload(
            request: Request, question: Annotated[kind, Query()], screen: list[UploadFile]
        ) -> Response:
            return await self._ask(question, await self._embed(request, question, screen))

        return by_upload

    def picture(self, kind: Any) -> Endpoint:
        async def jpeg(question: Annotated[kind, Query()]) -> Response:
            response = _respond(await self._backends.retrieval.call("ask", question), "image/jpeg")
            if question.v:  # Without it, the address stays the same when the picture is replaced or erased.
                response.headers["Cache-Control"] = f"private, max-age={_PICTURE_SECONDS}"
            return response

        return jpeg

    async def search(self, question: Annotated[ScreensQuestion, Query()]) -> Response:
        return await self._ask(question, await self._embed_texts(question.texts))

    async def search_by_upload(
        self,
        request: Request,
        question: Annotated[ScreensQuestion, Query()],
        image: OptionalFiles,
        not_image: OptionalFiles,
    ) -> Response:
        embedded = await asyncio.gather(
            self._embed_texts(question.texts),
            self._embed_each(request, question, image),
            self._embed_each(request, question, not_image),
        )
        return await self._ask(question, *embedded)

    async def drafts(
        self,
        request: Request,
        question: Annotated[ConsistencyQuestion, Query()],
        draft: OptionalFiles,
        screen: OptionalFiles,
    ) -> Response:
        embedded = await asyncio.gather(
            self._embed(request, question, screen), self._embed_each(request, question, draft)
        )
        return await self._ask(question, *embedded)

    async def saliency(
        self, request: Request, question: Annotated[SaliencyQuestion, Query()], image: list[UploadFile]
    ) -> Response:
        files, backends = await read_uploads(request, image, limits.SALIENCY_FILES), self._backends
        return _respond(await backends.saliency.call("predict", question, files, backends.standing.snapshot))

    async def _ask(self, question: Question, *embedded: Embedded | None) -> Response:
        needs_model = isinstance(question, questions.ClassifyQuestion)
        backend = self._backends.encoder if needs_model else self._backends.retrieval
        return _respond(await backend.call("ask", question, *embedded))

    async def _embed(
        self, request: Request, question: WithUploads, uploads: Sequence[UploadFile]
    ) -> Embedded | None:
        files = await read_uploads(request, uploads)
        return await self._backends.encoder.call("embed_screens", question, files) if files else None

    async def _embed_each(
        self, request: Request, question: WithUploads, uploads: Sequence[UploadFile]
    ) -> Embedded | None:
        """For files that were chosen one by one, so that a bad one is an error."""
        embedded = await self._embed(request, question, uploads)
        if embedded and embedded.value.rejected:
            raise InputError("\n".join(f"{file.uri}: {file.reason}" for file in embedded.value.rejected))
        return embedded

    async def _embed_texts(self, texts: Sequence[str]) -> Embedded | None:
        return await self._backends.encoder.call("embed_texts", texts) if texts else None


def _respond(reply: Reply, media_type: str = "application/json") -> Response:
    return Response(reply.body, media_type=media_type, headers={"Uiscope-Snapshot": str(reply.snapshot)})
