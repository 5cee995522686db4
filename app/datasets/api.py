from fastapi import APIRouter, UploadFile

from app import db
from app.accounts.auth import Researcher
from app.datasets.service import dataset_from_frame
from lineuplab.tables import read_table

router = APIRouter(tags=["data sets"])


@router.post("/datasets", status_code=201, max_body_size=101 * 2**20)
def upload_dataset(user: Researcher, file: UploadFile) -> dict[str, str]:
    name = file.filename or "data.csv"
    dataset = dataset_from_frame(user.id, name, read_table(file.file.read(), name=name).frame)
    with db.write() as session:
        session.add(dataset)
    return {"id": dataset.id}
