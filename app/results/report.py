"""One HTML file that holds its own styles, figures and images."""

import base64
import io
from dataclasses import dataclass
from importlib.metadata import version

from markupsafe import Markup
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assets import asset_folder
from app.lineups.models import Lineup
from app.orm import now
from app.results import analyses, service, table, views
from app.studies.models import Study
from app.web.responses import templates
from app.witnesses.models import Witness

MOST_PICTURES = 24
_PICTURE_PX = 1500


@dataclass(frozen=True)
class Picture:
    """A lineup's image, and each panel's left, top, width and height in its pixels."""

    source: str
    width: int
    height: int
    boxes: list[tuple[float, ...]]


def report(session: Session, user: User, study: Study) -> str:
    """A lineup that `user` has not revealed stays hidden here too."""
    results = service.study_results(session, study, detailed=True)
    revealed = service.revealed_to(session, user, results)
    answered = [row for row in results.rows if row.score.evaluations]
    # A study of uploaded answers has no images, and its table says as much as a page for each would.
    featured = answered[:MOST_PICTURES] if not study.uploaded or len(answered) <= MOST_PICTURES else []
    shown = {row.name: row.lineup for row in featured if row.lineup and row.name in revealed}
    images = session.execute(select(Lineup.id, Lineup.image).where(Lineup.id.in_(shown)))
    excluded = select(func.count()).where(
        Witness.study_id == study.id, ~Witness.preview, Witness.excluded_by.is_not(None)
    )
    styles = [
        (asset_folder("static") / "css" / name).read_text("utf-8") for name in ("results.css", "report.css")
    ]
    template = templates().get_template("results/report.html")
    return template.render(
        views.HELPERS,
        study=study,
        results=results,
        revealed=revealed,
        lines=table.lines_of(results),
        answered=answered,
        featured=featured,
        pictures={name: _picture(shown[name], image) for name, image in images if image},
        breakdown=views.breakdown(results, revealed),
        power=views.power(results),
        fits=[fit.comparison for fit in analyses.fits_of(session, results) if fit.current],
        excluded=session.scalar(excluded),
        styles=Markup("\n".join(styles)),
        made=now(),
        version=version("lineuplab"),
    )


def _picture(lineup: Lineup, png: bytes) -> Picture:
    from PIL import Image

    image = Image.open(io.BytesIO(png), formats=["PNG"]).convert("RGB")
    image.thumbnail((_PICTURE_PX, _PICTURE_PX))
    encoded = io.BytesIO()
    image.save(encoded, "WEBP", quality=90, method=0)
    across = lineup.columns or 1
    down = -(-lineup.panels // across)
    regions = lineup.regions or [
        (index % across / across, index // across / down, 1 / across, 1 / down)
        for index in range(lineup.panels)
    ]
    return Picture(
        "data:image/webp;base64," + base64.b64encode(encoded.getvalue()).decode(),
        *image.size,
        [
            tuple(round(share * side, 1) for share, side in zip(box, image.size * 2, strict=True))
            for box in regions
        ],
    )
