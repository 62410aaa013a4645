"""What the panel serves."""

import asyncio
from pathlib import Path
from typing import Annotated

from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import Field, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from edged import control
from edged.config.articles import Examples
from edged.events.journal.pictures import picture_path
from edged.events.messages import to_json
from edged.outputs.link import Link
from edged.panel.live import Cloth, checklist, recent_cloth
from edged.panel.loom import Loom
from edged.panel.metrics import metrics
from edged.report.maps import map_of
from edged.report.records import open_report
from edged.report.render import as_html
from edged.web.access import NO_FRAMES
from edged.web.pages import page, translator_for
from edged.web.query import Query
from edged.web.server import Turns

MOST_ROLLS = 100

# Named one by one, so that a command added to the daemon does not reach the web by itself.
_ForWeavers = (
    control.Acknowledge
    | control.NewRoll
    | control.ListStyles
    | control.ListArticles
    | control.MarkFalseAlarm
    | control.NameDefect
    | control.PreviewMissed
    | control.MarkMissed
    | control.SaveRecording
    | control.PreviewSensitivity
    | control.PreviewIgnore
)
_Allowed = (
    _ForWeavers
    | control.ChooseStyle
    | control.ChooseArticle
    | control.SaveArticle
    | control.Teach
    | control.CancelTeaching
    | control.AcceptLane
    | control.Bypass
    | control.SetSensitivity
    | control.IgnoreLike
    | control.ForgetExample
    | control.TestStop
)
_ALLOWED: TypeAdapter[_Allowed] = TypeAdapter(Annotated[_Allowed, Field(discriminator="command")])


class _WhichRoll(Query):
    roll: str | None = None
    number: int | None = Field(default=None, ge=1, le=10**15)


class _WhichCloth(Query):
    from_mm: float
    to_mm: float
    zoom: int = Field(default=1, ge=1, le=16)
    part: int = Field(default=0, ge=0, le=15)


class _Target(Query):
    target_mm: float | None = Field(default=None, gt=0, le=100_000)


class Routes:
    def __init__(self, link: Link, loom: Loom, cloth: Cloth) -> None:
        self._link, self._loom, self._cloth = link, loom, cloth
        self._config = link.config
        self._commands, self._reports, self._pictures = Turns(), Turns(), Turns()

    def all(self) -> list[Route]:
        return [
            Route("/", page(Path(__file__).parent, "panel.html")),
            Route("/report", self._report),
            Route("/picture/{defect}", self._picture),
            Route("/metrics", self._metrics),
            Route("/healthz", self._health),
            Route("/api/command", self._command, methods=["POST"]),
            Route("/api/state", self._state),
            Route("/api/cloth", self._strips),
            Route("/api/roll", self._roll),
            Route("/api/examples", self._examples),
            Route("/api/recent", self._recent),
            Route("/api/checklist", self._checklist),
        ]

    async def _command(self, request: Request) -> Response:
        try:
            command = _ALLOWED.validate_json(await request.body())
        except ValidationError as error:
            raise HTTPException(400, control.refusal(error)) from error
        person = request.state.person
        changes_article = isinstance(command, control.NewRoll) and command.article
        if person.role == "weaver" and (changes_article or not isinstance(command, _ForWeavers)):
            raise HTTPException(403, "Only a technician may do this.")
        signed = command.model_copy(update={"by": person.name})
        answer = await self._commands.run(lambda: self._link.command(signed, 10))
        is_data = command.command.startswith(("list_", "preview_"))
        return JSONResponse(
            {"message": answer if is_data else translator_for(request).text(answer)}
        )

    async def _state(self, request: Request) -> Response:
        checkpoint = await asyncio.to_thread(self._loom.checkpoint)
        summary = self._loom.summary(checkpoint, translator_for(request))
        return JSONResponse(summary | {"person": vars(request.state.person)})

    async def _strips(self, request: Request) -> Response:
        return JSONResponse(self._cloth.news_for(request.query_params.get("viewer", "")))

    async def _roll(self, request: Request) -> Response:
        which, translator = _WhichRoll.of(request), translator_for(request)

        def write() -> str:
            opened = open_report(self._config, which.roll, which.number, pictures=False)
            with opened as (report, archive):
                ended = [[it["number"], it["roll"]] for it in archive.summaries(most=MOST_ROLLS)]
            return to_json(map_of(report, translator) | {"rolls": ended[::-1]})

        return Response(await self._reports.run(write), media_type="application/json")

    async def _report(self, request: Request) -> Response:
        which, language = _WhichRoll.of(request), translator_for(request).language

        def write() -> str:
            with open_report(self._config, which.roll, which.number) as (report, _):
                unit = report.rules.unit
            return as_html(report, unit, language)

        # The page has a policy of its own, which a saved copy keeps.
        policy = {"content-security-policy": NO_FRAMES}
        return HTMLResponse(await self._reports.run(write), headers=policy)

    async def _examples(self, _: Request) -> Response:
        article = (self._loom.status or {}).get("article")
        taught = await self._reports.run(lambda: Examples.load(self._config.state_dir, article))
        return JSONResponse(taught.model_dump())

    async def _recent(self, request: Request) -> Response:
        it = _WhichCloth.of(request)
        view = (it.from_mm, it.to_mm), it.zoom, min(it.part, it.zoom - 1)
        return JSONResponse(await self._pictures.run(lambda: recent_cloth(self._config, *view)))

    async def _checklist(self, request: Request) -> Response:
        wanted = _Target.of(request).target_mm, translator_for(request)
        return JSONResponse(await self._pictures.run(lambda: checklist(self._link, *wanted)))

    def _picture(self, request: Request) -> Response:
        try:
            jpeg = picture_path(self._config.state_dir, request.path_params["defect"]).read_bytes()
        except OSError:
            raise HTTPException(404, "No picture of this defect is kept.") from None
        return Response(jpeg, media_type="image/jpeg")

    async def _metrics(self, _: Request) -> Response:
        checkpoint = await asyncio.to_thread(self._loom.checkpoint)
        text = metrics(self._config.loom, self._loom, checkpoint)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def _health(self, _: Request) -> Response:
        if self._loom.healthy:
            return PlainTextResponse("ok\n")
        return PlainTextResponse("not every stage answers\n", 503)
