"""The FastAPI application: the routes, health, metrics, signing in, the page and the API's own docs."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from uiscope.errors import UiscopeError
from uiscope.queries.question import declared_questions, find_question
from uiscope.service.access import COOKIE, Access
from uiscope.service.backends import Backends, Health
from uiscope.service.guard import Guard, Problem, refusal
from uiscope.service.limits import status_of
from uiscope.service.routes import build_router
from uiscope.service.sessions import SESSION_SECONDS

_PAGE = Path(__file__).with_name("page")
_MOST_FAULTS_NAMED = 5
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused: the body says why"},
    503: {"model": Problem, "description": "Busy: try again after `Retry-After` seconds"},
}


@dataclass(frozen=True)
class SignIn:
    """The body of a request to sign in. The body of a request to sign in."""

    token: str


@dataclass(frozen=True)
class Session:
    """The answer of `/v1/session`. `required` says whether this service has a token."""

    required: bool


def build_web(backends: Backends, access: Access) -> FastAPI:
    """The ASGI application, which admits requests by `access` and answers them from `backends`."""
    app = FastAPIOffline(
        title="uiscope",
        version=version("uiscope"),
        description="Understand mobile apps from their screenshots.",
        openapi_tags=[{"name": name} for name in ("Queries", "Browsing", "Service")],
        redoc_url=None,
        static_url="/docs/files",
        redirect_slashes=False,
        exception_handlers=dict.fromkeys(
            [UiscopeError, HTTPException, RequestValidationError, 500], _explain
        ),
    )
    _add_monitoring(app, backends)
    app.include_router(build_router(backends), responses=_ERRORS)
    _add_session(app, access)
    app.add_route("/", lambda _: FileResponse(_PAGE / "index.html"))
    app.mount("/page", StaticFiles(directory=_PAGE, check_dir=False))
    app.mount("/styles", StaticFiles(packages=[("uiscope.reports", "styles")]))

    schema = app.openapi()
    if access.token:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    views = (f"/views{it.route}" for it in map(find_question, declared_questions()) if it.has_view)
    app.add_middleware(Guard, access, backends.metrics, frozenset([*schema["paths"], *views]))
    return app


def _add_monitoring(app: FastAPI, backends: Backends) -> None:
    @app.get(
        "/healthz",
        response_model=Health,
        tags=["Service"],
        responses={503: {"model": Health}},
        openapi_extra={"security": []},
    )
    async def health() -> Response:
        answer = backends.health()
        status = 503 if answer.status == "unavailable" else 200
        return Response(to_json(answer), status, media_type="application/json")

    @app.get(
        "/metrics", response_class=Response, tags=["Service"], summary="Prometheus metrics", responses=_ERRORS
    )
    async def metrics() -> Response:
        return Response(generate_latest(backends.metrics.registry), media_type=CONTENT_TYPE_LATEST)


def _add_session(app: FastAPI, access: Access) -> None:
    session = Session(required=bool(access.token))

    @app.get("/v1/session", tags=["Service"], responses=_ERRORS)
    async def current_session() -> Session:
        return session

    @app.post("/v1/session", tags=["Service"], responses=_ERRORS, openapi_extra={"security": []})
    async def sign_in(offer: SignIn, request: Request, response: Response) -> Session:
        if access.token:
            if not access.is_token(offer.token.encode(errors="replace")):
                raise HTTPException(401, "That is not this service's token.")
            # Behind a proxy that ends TLS, only the page's origin shows that the browser uses it.
            secure = request.headers.get("origin", request.url.scheme).startswith("https")
            # The browser forgets its earlier cookie, and could then never sign that one out.
            await access.sessions.end(request.cookies.get(COOKIE, ""))
            cookie = await access.sessions.start()
            response.set_cookie(COOKIE, cookie, SESSION_SECONDS, secure=secure, httponly=True)
        return session

    @app.delete("/v1/session", tags=["Service"], responses=_ERRORS)
    async def sign_out(request: Request, response: Response) -> Session:
        await access.sessions.end(request.cookies.get(COOKIE, ""))
        response.delete_cookie(COOKIE)
        return session


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case UiscopeError():
            return refusal(status_of(error), str(error))
        case HTTPException(status_code=404):
            return refusal(404, "There is no such route. /docs lists them all.")
        case HTTPException():
            return refusal(error.status_code, error.detail, dict(error.headers or {}))
        case RequestValidationError():
            return refusal(422, " ".join(map(_describe, error.errors()[:_MOST_FAULTS_NAMED])))
    return refusal(500, "The service failed. Its log has the cause.")


def _describe(fault: dict[str, Any]) -> str:
    name = next(part for part in reversed(fault["loc"]) if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        return f'There is no parameter "{name}".'
    return f"{name}: {fault['msg']}."
