# Any Debian-like image with Python 3.15 or later will do. With glibc before 2.39, building orjson needs Rust.
ARG BASE_IMAGE=python:3.15-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
RUN python3 -m venv /opt/prudent
COPY requirements.txt .
RUN /opt/prudent/bin/pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN /opt/prudent/bin/pip install --no-cache-dir --no-deps .
# Compiled now, and for any processor of this architecture, so that a start needs nothing writable.
RUN NUMBA_CPU_NAME=generic /opt/prudent/bin/python -P -m prudent.api.warm_up

FROM ${BASE_IMAGE}
# Platforms that pick their own user id put it in group 0.
RUN useradd --uid 10001 --create-home prudent && install -d -o prudent -g 0 -m 775 /data
COPY --from=build /opt/prudent /opt/prudent
# On this address the service starts only with keys, or with PRUDENT_TRUST_NETWORK=true.
ENV PATH=/opt/prudent/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    PRUDENT_HOST=0.0.0.0 \
    PRUDENT_PORT=8000
# A number, so that Kubernetes can tell that it is not root.
USER 10001
# The default SQLite file goes here.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['PRUDENT_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["prudent"]
CMD ["serve"]
