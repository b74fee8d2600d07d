# From the repository's root: docker build -f deploy/Dockerfile -t agent-portal .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt hatch_build.py README.md ./
COPY portal portal
COPY templates templates
COPY static static
COPY migrations migrations
COPY docs/managers docs/managers
RUN python -m venv /opt/agent-portal \
    && /opt/agent-portal/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 portal && install -d -o portal -m 0700 /data
COPY --from=build /opt/agent-portal /opt/agent-portal
# The user has no home. With no outside database, the first start fetches PostgreSQL to the cache.
ENV PATH=/opt/agent-portal/bin:$PATH PORTAL_DATA_DIR=/data XDG_CACHE_HOME=/data/.cache
USER portal
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", \
    "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["portal"]
CMD ["serve", "--host", "0.0.0.0"]
