FROM python:3.11 AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/lineuplab && /opt/lineuplab/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/lineuplab /opt/lineuplab
RUN useradd --uid 10001 --create-home lineuplab && install -d -o lineuplab -m 700 /data
ENV PATH=/opt/lineuplab/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    LINEUPLAB_DATA_DIR=/data
USER 10001
WORKDIR /home/lineuplab
EXPOSE 8000
ENTRYPOINT ["lineuplab"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
