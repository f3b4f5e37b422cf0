# One image for the runner, the warehouse build and the app. From the repository's root:
#   docker build --platform linux/amd64 -f images/Dockerfile -t overtune .
# BASE needs Python 3.14 with venv, the version for which requirements.txt is pinned.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_NO_COMPILE=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/venv
COPY images/requirements.txt /source/
# Pods do not talk to Kubernetes, and those libraries are large.
RUN grep -vE '^(kubernetes|argo-workflows|aiohttp.*)==' /source/requirements.txt > /source/needed.txt \
    && /opt/venv/bin/pip install --quiet --no-deps --use-pep517 -r /source/needed.txt
COPY pyproject.toml README.md LICENSE /source/
COPY argo /source/argo
COPY overtune /source/overtune
COPY runner /source/runner
COPY warehouse /source/warehouse
COPY app /source/app
# Bytecode is compiled here because the root filesystem is read-only.
RUN /opt/venv/bin/pip install --quiet --no-deps /source \
    && /opt/venv/bin/pip uninstall --quiet --yes pip \
    && cd /opt/venv/lib/python3*/site-packages \
    && find pandas scipy sklearn numba pyarrow -type d -name tests -prune -exec rm -r {} + \
    && rm -r pyarrow/include \
    && /opt/venv/bin/python -m compileall -q -j 0 .

FROM ${BASE}
COPY --from=build /opt/venv /opt/venv
COPY studies /opt/overtune/studies
# All that is written goes to /tmp, including Numba's kernels, which are compiled for the node's own processor.
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba PYTHONUNBUFFERED=1
WORKDIR /opt/overtune
USER 10001:10001
ENTRYPOINT ["overtune"]
