ARG BASE=python:3.13-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /opt/leastwise
WORKDIR /source
COPY requirements.txt .
RUN /opt/leastwise/bin/pip install --only-binary :all: --no-deps --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/leastwise/bin/pip install --no-deps . && /opt/leastwise/bin/pip check

FROM ${BASE}
RUN useradd --uid 10001 --home-dir /data --no-create-home leastwise && install -d -o leastwise -g leastwise /data
COPY --from=build /opt/leastwise /opt/leastwise
ENV PATH=/opt/leastwise/bin:$PATH LEASTWISE_DATABASE_URL=sqlite:////data/models.db
# The kernels are compiled at the first start, for the processor that runs them, and not for the one that built this.
ENV NUMBA_CACHE_DIR=/data/.kernels
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
CMD ["leastwise", "serve", "--host", "0.0.0.0", "--port", "8000"]
