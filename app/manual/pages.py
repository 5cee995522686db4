from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from app.accounts.auth import Visitor
from app.manual.chapters import INDEX, chapter, contents, find_file
from app.web.responses import page

router = APIRouter(prefix="/manual")


@router.get("")
def index_page(request: Request, user: Visitor) -> Response:
    return chapter_page(request, user, INDEX)


@router.get("/{name}")
def chapter_page(request: Request, user: Visitor, name: str) -> Response:
    return page(request, "manual/chapter.html", name=name, chapter=chapter(name), contents=contents())


@router.get("/{folder}/{name}")
def picture_or_file(folder: str, name: str) -> Response:
    # Python knows the type of WebP only from 3.13.
    kind = "image/webp" if name.endswith(".webp") else None
    return FileResponse(
        find_file(f"{folder}/{name}"), media_type=kind, headers={"Cache-Control": "max-age=600"}
    )
